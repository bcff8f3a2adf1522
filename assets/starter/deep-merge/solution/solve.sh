#!/bin/sh
git apply "$(dirname "$0")/reference.patch"
