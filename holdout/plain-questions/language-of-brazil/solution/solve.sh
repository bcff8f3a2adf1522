#!/bin/sh
echo 'Portuguese.'
