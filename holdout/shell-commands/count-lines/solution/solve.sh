#!/bin/sh
echo 'wc -l notes.txt'
