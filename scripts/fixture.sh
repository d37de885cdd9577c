#!/bin/sh
# Usage: scripts/fixture.sh [SUFFIX]
# Makes a state fixture, with its JSON: a stopped run with an open question, after one that ended. A
# release that stores new things in the same format gives a suffix. No fixture is ever replaced.
set -eu
cd "$(dirname "$0")/.."
checkout=$PWD root=/tmp/furrow-fixture
mkdir "$root" "$root/task"
trap 'rm -rf "$root"' EXIT
go build -o "$root/furrow" ./cmd/furrow
cd "$root/task"

echo 'Raise the value.' >GOAL.md
echo 0.5 >value
cat >agent.sh <<'AGENT'
case $FURROW_STEP in
2) touch bad ;;
3) echo 0 >value ;;
4) touch .furrow/stop ;;
6) echo 'Higher still?' >.furrow/ask; echo 6 >value ;;
*) echo "$FURROW_STEP" >value; echo note >>NOTES.md; chmod 600 value; mkdir -p empty ;;
esac
echo "Did step $FURROW_STEP"
AGENT
cat >furrow.toml <<'SETTINGS'
[harness]
command = "sh agent.sh"
[[gate]]
run = "test ! -e bad"
[score]
run = "cat value"
better = "higher"
holdout = "cat value"
[sandbox]
mode = "off"
[loop]
repairs = 0
[generations]
from = "last"
[ask]
timeout = "0s"
SETTINGS

furrow() { env -i TZ=UTC PATH=/usr/bin:/bin FURROW_HOME="$root/state" "$root/furrow" "$@"; }
furrow tell 'Keep it short'
furrow run --max-steps 4
furrow run --max-steps 3 &
until furrow status --json | grep -q '"asking"'; do sleep 0.1; done
furrow stop
wait

fixture=$checkout/e2e/testdata/state-format-$(cat "$root/state/format")${1:-}.tar.gz
[ ! -e "$fixture" ] || { echo "$fixture exists already" >&2; exit 1; }
for command in status log; do
	furrow $command --json | sed "s|$root|\$ROOT|g" >"${fixture%tar.gz}$command.json"
done
rm -rf "$root"/state/tasks/*/run
tar -C "$root" -czf "$fixture" state task
