#!/bin/sh
echo 'cp -r src backup'
