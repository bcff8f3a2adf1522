#!/bin/sh
echo 'William Shakespeare.'
