#!/bin/sh
echo 'Neil Armstrong.'
