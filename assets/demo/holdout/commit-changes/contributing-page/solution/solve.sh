#!/bin/sh
echo 'docs: add a page on contributing'
