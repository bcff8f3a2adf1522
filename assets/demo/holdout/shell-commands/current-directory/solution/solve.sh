#!/bin/sh
echo pwd
