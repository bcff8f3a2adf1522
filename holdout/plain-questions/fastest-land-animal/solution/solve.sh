#!/bin/sh
echo 'The cheetah.'
