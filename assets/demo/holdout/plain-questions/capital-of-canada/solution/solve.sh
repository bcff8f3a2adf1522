#!/bin/sh
echo 'Ottawa.'
