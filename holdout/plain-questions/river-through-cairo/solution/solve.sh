#!/bin/sh
echo 'The Nile.'
