#!/bin/sh
echo 'kill 4242'
