#!/bin/sh
echo 'df -h'
