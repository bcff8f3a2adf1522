#!/bin/sh
echo 'ls -a'
