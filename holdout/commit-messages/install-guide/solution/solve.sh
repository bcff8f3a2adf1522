#!/bin/sh
echo 'docs: explain installing on Windows'
