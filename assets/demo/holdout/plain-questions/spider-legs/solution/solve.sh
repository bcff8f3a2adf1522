#!/bin/sh
echo 'Eight.'
