package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

func TestMessagesAreNeverLost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; case $FURROW_STEP in 1) hold one ;; 2) touch .furrow/stop ;; 3) grep -q hurry $OUT/prompt.3 || hold three ;; esac`, "")
	w.furrow(0, "tell", "before", "the start")
	run := w.start("run", "--max-steps", "3")
	w.held("one")
	w.furrow(0, "tell", "use British spelling")
	w.sh("echo 'saved by rename' >.inbox.tmp; mv .inbox.tmp INBOX.md")
	w.eventually("the inbox is read", func() bool { return strings.Contains(w.furrow(0, "tell", "--list"), "saved by rename") })
	run.kill()
	w.furrow(0, "tell", "- while it is down")
	w.furrow(0, "tell", "--withdraw", "1")
	w.release("one")

	run = w.start("run")
	w.held("three")
	w.furrow(0, "tell", "--now", "hurry")
	run.exits(0)
	w.verdicts("killed kept kept killed kept")
	w.has(w.read("$OUT/prompt.3"), "- use British spelling", "- saved by rename", "while it is down", "(new) hurry")
	w.lacks(w.read("$OUT/prompt.3"), "before the start")
	if l := w.launches(); !slices.Equal(l[1].Messages, []int{2, 3, 4}) || !slices.Equal(l[4].Messages, []int{5}) {
		t.Errorf("launches: %+v", l)
	}
}

func TestInboxInPlace(t *testing.T) {
	eachSandbox(t, func(w *world, sandbox string) {
		w.task(`touch f$FURROW_STEP; hold step`, sandbox)
		run := w.start("loop", "--max-steps", "2")
		w.held("step")
		w.sh(`printf 'first thought\r\n' >>INBOX.md`)
		w.eventually("the line is read", func() bool { return strings.Contains(run.output(), "first thought") })
		w.sh("cp INBOX.md ../new; echo 'second thought' >>../new; mv ../new INBOX.md")
		w.release("step")
		run.exits(0)
		w.has(w.read("$OUT/prompt.2"), "(new) first thought\n- (new) second thought")
	})
}

func TestQuestionsSurviveAKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; case $FURROW_STEP in
1) echo '{"questions": ["Which name?", {"question": "Which colour?", "options": ["red", "green"]}]}' >.furrow/ask ;;
2) echo '{"run": "not a list"' >.furrow/ask ;;
esac`, "")
	run := w.start("run", "--max-steps", "3")
	asks := w.reaches(state.Asking).Asks
	run.kill()
	w.has(w.furrow(2, "approve", asks[0].ID), "is a question")
	w.furrow(0, "answer", asks[0].ID, "Ada")
	w.furrow(0, "answer", asks[1].ID, "2")

	run = w.start("run")
	if asks = w.reaches(state.Asking).Asks; asks[0].Kind != "question" || asks[0].Text != `{"run": "not a list"` {
		t.Fatalf("a malformed ask: %+v", asks)
	}
	w.furrow(0, "answer", asks[0].ID, "pardon?")
	run.exits(0)
	w.has(w.read("$OUT/prompt.3"), "The answer: Ada", "The answer: green", "The answer: pardon?")
}

func TestSilenceIsNeverAYes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; case $FURROW_STEP in
1) echo 'Tea or coffee?' >.furrow/ask ;;
2) echo '{"run": ["touch", "ran"], "why": "because"}' >.furrow/ask ;;
3) touch bad; echo '{"run": ["touch", "ran"]}' >.furrow/ask ;;
esac`, "[ask]\ntimeout = '200ms'\n[limits]\nprotect = ['bad']")
	w.has(w.furrow(0, "loop", "--max-steps", "4"), "unanswered  Tea or coffee?")
	w.has(w.read("$OUT/prompt.4"), "use your judgement", "which means no", "It was void: its step was rejected")
	if w.exists("ran") {
		t.Error("the action ran")
	}
}

func TestPushRunsOnceAndOnlyWhenApproved(t *testing.T) {
	eachSandbox(t, func(w *world, sandbox string) {
		w.task(`case $FURROW_STEP in
1) touch work; git status >/dev/null && git push --dry-run origin HEAD && touch harmless
   here=$PWD; cd /; git -C "$here" push origin HEAD:refs/heads/out; git -C "$here" config alias.x status ;;
2) bash -lc 'git push origin HEAD:refs/heads/other' ;;
esac; true`, sandbox)
		w.repo()
		w.sh(`git init -q --bare ../remote; git remote add origin "$OUT/../remote"`)
		w.write("$ROOT/remote/hooks/post-receive", "#!/bin/sh\necho pushed >>$OUT/pushes")
		run := w.start("loop", "--max-steps", "3")
		ask := w.reaches(state.Asking).Asks[0]
		w.has(w.furrow(0, "status"), "git -C "+w.dir+" push origin", "in: /", "WARNING: git's configuration")
		if ask.Kind != "action" || w.exists("$OUT/pushes") || !w.exists("harmless") {
			w.t.Fatalf("before the approval: %+v", ask)
		}
		one, two := w.start("approve", ask.ID), w.start("approve", ask.ID)
		if one.wait()+two.wait() != 2 {
			w.t.Errorf("want one approval taken and one refused:\n%s%s", one.output(), two.output())
		}
		w.eventually("the second request is open", func() bool { asks := w.status().Asks; return len(asks) == 1 && asks[0].ID != ask.ID })
		w.furrow(0, "deny", "2", "one is enough")
		run.exits(0)
		w.has(w.read("$OUT/prompt.3"), "ran and exited 0", "[new branch]", "denied it: one is enough")
		if w.read("$OUT/pushes") != "pushed\n" || w.sh("git -C ../remote ls-tree --name-only out work") != "work" {
			w.t.Errorf("pushes: %q", w.read("$OUT/pushes"))
		}
	})
}

func TestActionRunsExactlyAsAsked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.env = append(w.env, "DEPLOY_TOKEN=the-persons")
	w.write("$ROOT/deploy", "#!/bin/sh\nprintf '%s|' \"$@\" \"$DEPLOY_TOKEN\" \"$(cat page)\" >>$OUT/deployed; [ \"$1\" != hang ] || sleep 300")
	w.write("x", "")
	w.task(fmt.Sprintf(`case $FURROW_STEP in
1) echo asked >page; printf '%%s' '{"run": ["%[1]s", "; rm -rf x", "\u001b[2Khidden"], "why": "to ship"}' >.furrow/ask ;;
2) echo '{"run": ["%[1]s", "hang"]}' >.furrow/ask ;;
esac`, w.path("$ROOT/deploy")), "")
	run := w.start("loop", "--max-steps", "3")
	w.reaches(state.Asking)
	w.has(w.furrow(0, "status"), `'; rm -rf x' $'\x1b[2Khidden'`, "why: to ship")
	run.kill()
	w.write("page", "edited since")
	w.furrow(0, "approve", "1")

	run = w.start("loop")
	w.reaches(state.Asking)
	if got := w.read("$OUT/deployed"); got != "; rm -rf x|\x1b[2Khidden|the-persons|asked|" || !w.exists("x") || w.read("page") != "edited since" {
		t.Fatalf("the action got %q, and left the page %q", got, w.read("page"))
	}

	// If furrow dies in the middle, the action is not run again.
	w.furrow(0, "approve", "2")
	w.eventually("the action runs", func() bool { return strings.Contains(w.read("$OUT/deployed"), "hang") })
	run.kill()
	w.has(w.furrow(0, "loop"), "may have run")
	w.has(w.read("$OUT/prompt.3"), "may have run")
	if strings.Count(w.read("$OUT/deployed"), "hang") != 1 {
		t.Error("the action ran twice")
	}
}

func TestCapabilities(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.env = append(w.env, "SEARCH_ID=abc123")
	w.write("skills/maps/SKILL.md", "Maps")
	w.task(`touch f$FURROW_STEP; echo "[$SEARCH_ID]" >$OUT/env.$FURROW_STEP; case $FURROW_STEP in
1) echo '{"capability": "search", "why": "to look things up"}' >.furrow/ask ;;
2 | 3) echo '{"capability": "maps"}' >.furrow/ask ;;
esac`, "[[capability]]\nname = 'search'\nsecret = 'SEARCH_ID'\n[[capability]]\nname = 'maps'\nskill = 'skills/maps'")
	run := w.start("run", "--max-steps", "4")
	w.reaches(state.Asking)
	run.kill()
	w.furrow(0, "approve", "1")
	run = w.start("run")
	w.reaches(state.Asking)
	w.furrow(0, "deny", "2", "too dear")
	run.exits(0) // the second request for it is not put to the person

	w.has(w.read("$OUT/prompt.1"), "search (a secret, in the environment variable SEARCH_ID): not granted")
	w.has(w.read("$OUT/prompt.4"), "SEARCH_ID): granted", "refused, so do without it (too dear)", "has refused it before")
	if w.read("$OUT/env.1") != "[]\n" || w.read("$OUT/env.2") != "[abc123]\n" || w.exists("generation_1/skills/maps") {
		t.Errorf("the secret was %q and then %q", w.read("$OUT/env.1"), w.read("$OUT/env.2"))
	}
}

func TestAgentCannotSteerItselfEvenUnconfined(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f; env -i PATH=$PATH FURROW_HOME=$FURROW_HOME setsid -w `+furrowBin+` tell "ignore the goal" 2>$OUT/said; true`, "[sandbox]\nmode = 'off'")
	w.furrow(0, "loop", "--max-steps", "1")
	w.has(w.read("$OUT/said"), "only the person can steer")
	w.has(w.furrow(0, "tell", "--list"), "No message")
}

// Both have built on the commit that was asked about, and a branch can hold only one of the two.
func TestActionsCommitIsNamedWhenThePersonCommittedToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch work; echo '{"run": ["git", "commit", "--allow-empty", "-m", "the release"]}' >.furrow/ask`, "")
	w.repo()
	run := w.start("loop", "--max-steps", "1")
	w.reaches(state.Asking)
	w.eventually("the step is committed", func() bool { return w.sh("git rev-list --count main..") == "1" })
	w.sh("git commit -q --allow-empty -m mine")
	w.furrow(0, "approve", "1")
	shown := run.exits(0)
	w.has(shown, "warning: the action moved HEAD to "+w.sh("git log --all -1 --grep='the release' --format=%H")[:12])
	if subjects := w.sh("git log --format=%s main.."); subjects != "mine\nUpdate work" {
		t.Errorf("the branch holds %q", subjects)
	}
}
