#!/bin/sh
echo 'head -n 5 app.log'
