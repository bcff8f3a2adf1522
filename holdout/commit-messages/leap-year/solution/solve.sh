#!/bin/sh
echo 'fix: count the leap day in dates'
