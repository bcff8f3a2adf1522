#!/bin/sh
echo 'mkdir -p a/b/c'
