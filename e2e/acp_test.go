package e2e

import "testing"

// acpTask writes a task whose agent opens a session, takes the prompt, and then runs a script.
func (w *world) acpTask(script, settings string) {
	w.write("GOAL.md", "Work on the test's goal.\n")
	w.write("$OUT/acp.sh", `await() { read -r line; id=${line#*\"id\":}; id=${id%%,*}; }
result() { echo '{"jsonrpc":"2.0","id":'$id',"result":'"$1"'}'; }
spend() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"usage_update","used":1,"size":9000,"cost":{"amount":'$1',"currency":"USD"}}}}'; }
await; result '{"protocolVersion":1}'; await; result '{"sessionId":"s"}'; await
setsid sleep 600 &
touch file$FURROW_STEP
`+script)
	w.write("furrow.toml", "[harness]\nname = 'acp'\nbin = 'sh'\nargs = ['"+w.path("$OUT/acp.sh")+"']\n"+settings)
}

func TestACPCostCancelsTheLaunchAndEndsTheRun(t *testing.T) {
	eachSandbox(t, func(w *world, sandbox string) {
		w.acpTask(`spend 0.75
[ $FURROW_STEP = 1 ] && result '{"stopReason":"end_turn"}' && exit
read -r line; echo "$line" >heard; result '{"stopReason":"cancelled"}'`, sandbox)
		w.has(w.furrow(0, "loop", "--max-cost", "1"), "cost budget")
		w.has(w.read("heard"), "session/cancel")
		if status := w.status(); status.Steps != 2 || status.Cost != 1.5 {
			w.t.Errorf("the status is %+v", status)
		}
		w.noneLeft()
	})
}

func TestACPAgentThatDiesLeavesNoProcess(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.acpTask(`printf '{"jsonrpc":"2.0","meth'; echo "Out of cheese" >&2; exit 3`, "")
	w.start("loop", "--max-steps", "1").wait()
	w.has(w.furrow(0, "log"), "exited with status 3", "Out of cheese")
	w.noneLeft()
}

func TestACPScheduleNeedsMoreThanACostBudget(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.acpTask("", "")
	w.has(w.furrow(2, "schedule", "add", "--cron", "@daily", "--max-cost", "5"), "cannot bind")
}
