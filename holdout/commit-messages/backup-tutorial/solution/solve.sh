#!/bin/sh
echo 'docs: add a tutorial on backups'
