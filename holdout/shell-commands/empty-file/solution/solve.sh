#!/bin/sh
echo 'touch todo.md'
