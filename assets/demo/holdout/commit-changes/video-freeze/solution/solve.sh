#!/bin/sh
echo 'fix: stop the video player freezing'
