#!/bin/sh
echo 'Australia.'
