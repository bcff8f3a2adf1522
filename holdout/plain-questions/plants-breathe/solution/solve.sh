#!/bin/sh
echo 'Carbon dioxide.'
