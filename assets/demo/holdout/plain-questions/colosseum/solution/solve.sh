#!/bin/sh
echo 'Rome.'
