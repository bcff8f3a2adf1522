#!/bin/sh
echo 'git add -A'
