#!/bin/sh
echo 'diff a.txt b.txt'
