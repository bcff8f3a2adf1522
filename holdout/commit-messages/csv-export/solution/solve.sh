#!/bin/sh
echo 'feat: export reports as CSV'
