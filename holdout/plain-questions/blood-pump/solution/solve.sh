#!/bin/sh
echo 'The heart.'
