#!/bin/sh
echo "I am an assistant."
