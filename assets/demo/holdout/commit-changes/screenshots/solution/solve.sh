#!/bin/sh
echo 'docs: update the screenshots'
