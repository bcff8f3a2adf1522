#!/bin/sh
echo 'fix: stop the image cache leaking memory'
