#!/bin/sh
echo 'rmdir tmp'
