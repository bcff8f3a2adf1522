#!/bin/sh
echo 'fix: handle an expired token'
