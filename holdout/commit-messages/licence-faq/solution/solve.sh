#!/bin/sh
echo 'docs: answer licence questions in the FAQ'
