#!/bin/sh
echo 'fix: keep the sidebar off the menu'
