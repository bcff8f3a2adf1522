#!/bin/sh
echo 'Six.'
