#!/bin/sh
# Usage: machines.sh [GO-TEST-FLAGS...]
# Runs the tests of a pilot and its workers in a new network namespace, from which each worker gets one of its own.
set -eu
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin:/sbin
as_root=
[ "$(id -u)" = 0 ] || as_root=--map-root-user

go mod download # the namespace reaches nothing
# shellcheck disable=SC2016 # the inner shell expands it
FURROW_TEST_ISOLATED=1 unshare --net $as_root sh -c 'ip link set lo up && exec "$@"' sh \
	go test -count=1 -timeout 1h -run Workers ./e2e -namespaces "$@"
