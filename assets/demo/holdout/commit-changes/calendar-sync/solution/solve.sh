#!/bin/sh
echo 'feat: sync events with a calendar'
