#!/bin/sh
echo 'grep -i error app.log'
