#!/bin/sh
echo 'Mars.'
