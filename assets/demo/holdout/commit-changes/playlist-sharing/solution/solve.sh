#!/bin/sh
echo 'feat: let listeners share a playlist'
