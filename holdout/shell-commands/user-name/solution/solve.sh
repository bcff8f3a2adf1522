#!/bin/sh
echo whoami
