#!/bin/sh
echo 'mv old.txt new.txt'
