#!/bin/sh
echo 'Albert Einstein.'
