#!/bin/sh
echo 'chmod +x run.sh'
