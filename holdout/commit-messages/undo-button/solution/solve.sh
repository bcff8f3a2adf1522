#!/bin/sh
echo 'feat: add an undo button to the editor'
