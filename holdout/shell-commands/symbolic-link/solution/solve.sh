#!/bin/sh
echo 'ln -s v2 latest'
