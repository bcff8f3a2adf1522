#!/bin/sh
echo 'Alexander Fleming.'
