#!/bin/sh
echo 'feat: add keyboard shortcuts to the inbox'
