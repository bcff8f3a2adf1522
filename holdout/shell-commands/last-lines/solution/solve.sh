#!/bin/sh
echo 'tail -n 20 app.log'
