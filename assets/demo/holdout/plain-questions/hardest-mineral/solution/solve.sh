#!/bin/sh
echo 'Diamond.'
