#!/bin/sh
echo 'Avocado.'
