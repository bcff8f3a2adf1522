#!/bin/sh
echo 'feat: add an offline mode'
