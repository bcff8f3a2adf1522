#!/bin/sh
echo 'Au.'
