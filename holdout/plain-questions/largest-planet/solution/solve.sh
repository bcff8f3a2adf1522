#!/bin/sh
echo 'Jupiter.'
