#!/bin/sh
echo 'The Pacific.'
