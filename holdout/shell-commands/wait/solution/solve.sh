#!/bin/sh
echo 'sleep 30'
