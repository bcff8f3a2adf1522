#!/bin/sh
echo 'tar -xzf site.tar.gz'
