#!/bin/sh
echo 'Mount Everest.'
