#!/bin/sh
echo 'sha256sum disk.iso'
