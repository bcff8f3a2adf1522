#!/bin/sh
echo 'The yen.'
