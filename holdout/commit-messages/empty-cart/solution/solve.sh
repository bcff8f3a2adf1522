#!/bin/sh
echo 'fix: stop the checkout crashing on an empty cart'
