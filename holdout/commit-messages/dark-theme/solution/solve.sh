#!/bin/sh
echo 'feat: add a dark theme'
