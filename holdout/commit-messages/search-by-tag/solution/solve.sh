#!/bin/sh
echo 'feat: search notes by tag'
