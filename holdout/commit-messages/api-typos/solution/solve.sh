#!/bin/sh
echo 'docs: correct typos in the API reference'
