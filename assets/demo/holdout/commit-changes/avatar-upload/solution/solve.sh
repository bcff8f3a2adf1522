#!/bin/sh
echo 'feat: let members upload an avatar'
