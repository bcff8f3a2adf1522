#!/bin/sh
echo 'docs: add a glossary to the handbook'
