#!/bin/sh
echo 'Leonardo da Vinci.'
