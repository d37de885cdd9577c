#!/bin/sh
# Usage: isolated.sh COMMAND...
# Runs a command where a real harness can reach no account: in a network namespace that has only
# loopback, with a new HOME, and with none of the caller's environment. PATH leads with the
# harnesses that install.sh pinned, or with OLDEST=1 its oldest.
set -eu

[ $# -gt 0 ] || { echo "usage: $0 COMMAND..." >&2; exit 2; }
tools=$(cd "$(dirname "$0")/../.." && pwd)/.tools/harnesses${OLDEST:+-oldest}
[ -d "$tools/bin" ] || { echo "the harnesses are not installed; run scripts/harnesses/install.sh" >&2; exit 2; }
ip=$(PATH=$PATH:/usr/sbin:/sbin command -v ip) || { echo "ip is missing; install iproute2" >&2; exit 2; }

# Some tests run as another user, who may not be able to enter the checkout; so the harnesses are
# mounted where anyone can.
home=$(mktemp -d) mounted=$(mktemp -d)
trap 'rm -rf "$home"; rmdir "$mounted"' EXIT
trap 'exit 130' INT TERM

path=$mounted/bin:$(go env GOROOT)/bin
for tool in git bwrap; do
	if found=$(command -v "$tool"); then path=$path:${found%/*}; fi
done
as_root=
[ "$(id -u)" = 0 ] || as_root=--map-root-user

# Go's telemetry would otherwise still be writing into HOME as it is removed.
HOME=$home XDG_CONFIG_HOME='' go telemetry off

# shellcheck disable=SC2016 # the inner shell expands these
env -i HOME="$home" PATH="$path:/usr/bin:/bin" LANG=C.UTF-8 TZ=UTC FURROW_TEST_ISOLATED=1 CI="${CI:-}" \
	GOCACHE="$(go env GOCACHE)" GOMODCACHE="$(go env GOMODCACHE)" GOPROXY=off GOTOOLCHAIN=local \
	unshare --net --mount $as_root sh -c '"$0" link set lo up && mount --bind "$1" "$2" && shift 2 && exec "$@"' \
	"$ip" "$tools" "$mounted" "$@"
