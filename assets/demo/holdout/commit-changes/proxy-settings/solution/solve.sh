#!/bin/sh
echo 'docs: list the proxy settings'
