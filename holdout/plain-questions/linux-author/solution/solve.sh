#!/bin/sh
echo 'Linus Torvalds.'
