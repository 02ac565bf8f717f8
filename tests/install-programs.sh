#!/bin/sh
# Installs, from Debian, whichever programs the tests need and this machine lacks.
set -eu
missing=""
need() { command -v "$1" >/dev/null || missing="$missing $2"; }
need java default-jre-headless
need mvn maven
need redis-server redis-server
need psql postgresql-client
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || need initdb postgresql
need sqlite3 sqlite3
need chromium chromium
need chromedriver chromium-driver
need firefox firefox-esr
[ -n "$missing" ] || exit 0

command -v apt-get >/dev/null || { echo "Install these first:$missing" >&2; exit 1; }
[ "$(id -u)" = 0 ] && as_root="" || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq $missing >/dev/null
