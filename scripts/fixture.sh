#!/bin/sh
# Usage: scripts/fixture.sh [SUFFIX]
# Makes a state fixture, with its JSON. One task has a stopped run with an open question, after one that ended.
# Another has worked a reviewed plan side by side on a worker, has been pruned, and is queued and scheduled.
# A release that stores new things in the same format gives a suffix. No fixture is ever replaced.
set -eu
cd "$(dirname "$0")/.."
checkout=$PWD root=/tmp/furrow-fixture
mkdir "$root" "$root/task" "$root/team"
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

cd "$root/team"
printf -- '- [ ] One\n- [ ] Two\n' >PLAN.md
cat >furrow.toml <<'SETTINGS'
[harness]
command = "echo $FURROW_STEP >>made; touch .furrow/done"
[[gate]]
run = "true"
[review]
command = '[ -z "$FURROW_RANK_A" ] && echo "VERDICT: accept" || echo "VERDICT: A"'
[sandbox]
mode = "off"
[loop]
plan = "PLAN.md"
on_done = "next"
[result]
file = "made"
SETTINGS
furrow daemon --listen 127.0.0.1:0 &
until token=$(furrow worker invite box 2>/dev/null); do sleep 0.1; done
env -i PATH=/usr/bin:/bin HOME="$root/box" "$root/furrow" worker join "$token" &
worker=$!
until furrow worker list | grep -q connected; do sleep 0.1; done
furrow run --on box --parallel 2 --max-generations 3
kill $worker
furrow daemon stop
wait
furrow gc --keep-generations 1
furrow queue add --priority 2 --max-steps 1
furrow schedule add --cron @yearly --max-steps 1

fixture=$checkout/e2e/testdata/state-format-$(cat "$root/state/format")${1:-}.tar.gz
[ ! -e "$fixture" ] || { echo "$fixture exists already" >&2; exit 1; }
for command in status log; do
	furrow -C "$root/task" $command --json | sed "s|$root|\$ROOT|g" >"${fixture%tar.gz}$command.json"
	furrow $command --json | sed "s|$root|\$ROOT|g" >"${fixture%tar.gz}team.$command.json"
done
rm -rf "$root"/state/tasks/*/run "$root/state/hub/jetstream" "$root/state/hub/server.conf"
tar -C "$root" -czf "$fixture" state task team
