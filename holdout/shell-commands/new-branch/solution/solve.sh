#!/bin/sh
echo 'git checkout -b dev'
