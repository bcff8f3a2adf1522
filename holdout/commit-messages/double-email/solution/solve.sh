#!/bin/sh
echo 'fix: send the welcome email once'
