#!/bin/sh
echo 'sort -r names.txt'
