#!/bin/sh
echo 'fix: repair the password reset link'
