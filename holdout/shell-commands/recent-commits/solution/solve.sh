#!/bin/sh
echo 'git log -3'
