#!/bin/sh
echo 'fix: fire reminders in the right timezone'
