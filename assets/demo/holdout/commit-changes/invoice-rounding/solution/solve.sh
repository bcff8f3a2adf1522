#!/bin/sh
echo 'fix: round invoice totals correctly'
