#!/bin/sh
echo 'docs: cover the database migration'
