package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
)

// A Line is one entry in the story of a run. Text may hold newlines.
type Line struct {
	At   time.Time
	Tone Tone
	Text string
}

func (l Line) String() string {
	return l.At.Local().Format("15:04:05") + "  " + strings.ReplaceAll(l.Text, "\n", "\n          ")
}

// Tone lets a view that has colours choose one.
type Tone int

// The tones.
const (
	Normal Tone = iota
	Faint       // what the agent is doing, and the start of a step
	Good
	Bad
	Alert
)

// ToneOf returns the tone for a verdict.
func ToneOf(v event.Verdict) Tone {
	switch {
	case v == event.Kept:
		return Good
	case v.RolledBack():
		return Bad
	case v == event.Pending:
		return Alert
	}
	return Normal
}

// A Narrator tells a run's story, an update at a time.
type Narrator struct {
	Furrow   Commands
	Terse    bool // a step gets one line, with its verdict
	launches history.Follower
	plans    map[int]string // the last line about each generation's

	sideBySide bool
	lastWait   event.Waiting // side by side, siblings meet the same one
}

// Tell returns the lines for an update's events and activity, in the order in which they happened.
func (n *Narrator) Tell(u Update) []Line {
	var lines []Line
	activity := u.Activity
	if !slices.ContainsFunc(u.Events, func(e event.Event) bool { _, ok := e.Body.(event.RunOpened); return ok }) {
		n.sideBySide = n.sideBySide || u.State.Run.SideBySide // the reader may have come in late
	}
	showActivity := func(before uint64) {
		for ; len(activity) > 0 && activity[0].After < before; activity = activity[1:] {
			if line := ActivityLine(activity[0].Activity); line != "" && !n.Terse {
				lines = append(lines, Line{activity[0].At, Faint, n.mark(activity[0].Generation) + "  " + line})
			}
		}
	}
	for _, e := range u.Events {
		showActivity(e.Seq)
		mark, news := n.follow(e)
		tone, message := n.describe(e)
		if _, starts := e.Body.(event.Launched); n.Terse {
			message, _, _ = strings.Cut(message, "\n")
			news = news && !starts
		}
		if message != "" && news {
			lines = append(lines, Line{e.At, tone, mark + text.Plain(message)})
		}
	}
	showActivity(u.State.Seq + 1)
	return lines
}

// mark returns what goes before a generation's lines, where they are mixed with its siblings'.
func (n *Narrator) mark(generation int) string {
	if !n.sideBySide || generation == 0 {
		return ""
	}
	return fmt.Sprintf("[%d] ", generation)
}

// follow returns the mark for an event's line, and whether that line would be news.
func (n *Narrator) follow(e event.Event) (mark string, news bool) {
	switch b := e.Body.(type) {
	case event.RunOpened:
		n.sideBySide, n.lastWait = n.sideBySide && b.Resumed, event.Waiting{}
	case event.SideBySide:
		n.sideBySide = true
	case event.GenerationOpened, event.GenerationEnded, event.HeldOut: // they name it themselves
		return "", true
	case event.WaitOver:
		n.lastWait = event.Waiting{}
	case event.Waiting:
		// A block's end is reckoned from the latest launch that met it, so it differs by moments.
		same := b.Cause == n.lastWait.Cause && b.Detail == n.lastWait.Detail && b.Until.Sub(n.lastWait.Until).Abs() < time.Minute
		n.lastWait = b
		return "", !same || !n.sideBySide
	}
	return n.mark(e.Generation), true
}

// ActivityLine puts an activity on one line, or returns "" for one that is only for the transcript.
// The mark in front keeps an agent's words from passing for furrow's.
func ActivityLine(a event.Activity) string {
	mark := map[event.ActivityKind]string{event.Said: "| ", event.Did: "$ ", event.Stumble: "! ", event.Check: "· "}[a.Kind]
	if line := text.Line(a.Text, 300); mark != "" && line != "" {
		return mark + line
	}
	return ""
}

func (n *Narrator) describe(e event.Event) (Tone, string) {
	if launch, complete := n.launches.Add(e); complete {
		return n.launchEnd(LaunchOf(launch))
	}
	switch b := e.Body.(type) {
	case event.RunOpened:
		verb := "run started"
		if b.Resumed {
			verb = "run resumed"
		}
		return Normal, fmt.Sprintf("%s (harness: %s): %s", verb, b.Harness, b.Title)
	case event.RunClosed:
		return Normal, Closing(b)
	case event.Compared, event.MergeBegun, event.ResultMade:
		return tellResult(b)
	case event.SideBySide:
		return Normal, fmt.Sprintf("up to %d generations run side by side; [N] marks the lines of generation N", b.Parallel)
	case event.GenerationOpened:
		return Normal, joined(", with ", generationStart(b), text.Line(b.Harness, 60))
	case event.GenerationEnded:
		return generationEnd(b)
	case event.Measured:
		return measured(b, n.Furrow)
	case event.HeldOut:
		return heldOut(b)
	case event.Launched:
		return Faint, launchStart(b)
	case event.GenerationsRemoved:
		return Faint, removedGenerations(b, n.Furrow)
	case event.Undone:
		if b.Problem != "" {
			return Alert, "warning: " + b.Problem
		}
		return Alert, fmt.Sprintf("step %d is taken out again: %s", b.Step, b.Subject)
	case event.ActionEnded:
		return actionEnd(b)
	case event.Abandoned:
		return Alert, "work that was still pending is rolled back"
	case event.Settled:
		if b.Count > 0 {
			return Normal, fmt.Sprintf("reverted %s; to get that back: %s", text.List(b.Reverted, b.Count), n.Furrow.Line("restore", b.Restore, "--to", "DIR"))
		}
	case event.Reviewed:
		if b.Opinion != "" {
			return Normal, "the judge says: " + text.Line(b.Opinion, 300)
		}
	case event.Waiting:
		return Alert, Waiting(b, e.At)
	case event.Notice:
		if b.Warning {
			return Alert, "warning: " + b.Text
		}
		return Normal, b.Text
	}
	if tone, line := n.fileLine(e); line != "" {
		return tone, line
	}
	if tone, line := workerLine(e); line != "" {
		return tone, line
	}
	if tone, line := n.planLine(e); line != "" {
		return tone, line
	}
	return n.checkLine(e)
}

func personLine(e event.Event) string {
	switch b := e.Body.(type) {
	case event.Told:
		return fmt.Sprintf("message %d from you: %s", b.ID, text.Line(b.Text, 200))
	case event.Delivered:
		return fmt.Sprintf("step %d has seen message %d", b.Step, b.ID)
	case event.Withdrawn:
		return fmt.Sprintf("message %d withdrawn", b.ID)
	case event.Replied:
		return joined(": ", fmt.Sprintf("ask %s %s", b.ID, b.Reply), text.Line(b.Text, 200))
	case event.StopAsked:
		if b.Generation {
			return "you have asked for the generation to end"
		}
		if !b.Now {
			return "stopping once the step is over; a second Ctrl-C or furrow stop --now cuts it off"
		}
	}
	return ""
}

func generationStart(b event.GenerationOpened) string {
	switch {
	case b.Dir == ".":
		return ""
	case b.Dir == "":
		return fmt.Sprintf("going on in generation %d", b.Generation)
	case b.From > 0:
		return fmt.Sprintf("generation %d starts in %s/ from the work of generation %d", b.Generation, b.Dir, b.From)
	}
	return fmt.Sprintf("generation %d starts in %s/", b.Generation, b.Dir)
}

func generationEnd(b event.GenerationEnded) (Tone, string) {
	line := joined(": ", fmt.Sprintf("generation %d ended (%s)", b.Generation, b.Reason), text.Line(b.Detail, 300))
	if b.Repeats > 0 {
		line += fmt.Sprintf("\nit repeated generation %d; later ones are told to stay away from that approach", b.Repeats)
	}
	if b.Reason == event.Done {
		return Good, line
	}
	return Alert, line
}

func measured(b event.Measured, furrow Commands) (Tone, string) {
	var facts []string
	if len(b.Edited) > 0 {
		facts = append(facts, "your edits joined the last good state ("+text.List(b.Edited, len(b.Edited))+"), and are saved: "+furrow.restore(b.Good.Snapshot))
	}
	if b.Quiet {
		return Normal, strings.Join(facts, "")
	}
	for _, gate := range b.Good.Gates {
		if b.Outage != nil && b.Outage.Gate == gate.Name {
			facts = append(facts, fmt.Sprintf("gate %s fails on files that used to pass, and stays binding", text.Quote(gate.Name)))
		} else {
			facts = append(facts, GateLine(gate))
		}
	}
	switch {
	case b.Outage != nil && b.Outage.Gate == "":
		facts = append(facts, "the score can no longer be measured: "+text.Line(b.Outage.Output, 300))
	case b.Good.Score != nil:
		facts = append(facts, joined(" ", "score", text.Number(b.Good.Score.Mean), b.Good.Score.Unit))
	}
	if b.ScoreProblem != "" {
		facts = append(facts, "no score yet: "+text.Line(b.ScoreProblem, 300))
	}
	return Normal, joined("; ", append(facts, flakyLine(b.Flaky))...)
}

func heldOut(b event.HeldOut) (Tone, string) {
	what := fmt.Sprintf("generation %d", b.Generation)
	if b.Start {
		what = "the starting state"
	}
	if b.Holdout == nil {
		return Alert, fmt.Sprintf("no held-out score for %s: %s", what, text.Line(b.Problem, 400))
	}
	return Normal, fmt.Sprintf("held-out score of %s: %s", what, text.Number(*b.Holdout))
}

func launchStart(b event.Launched) string {
	if b.Rank != nil {
		return fmt.Sprintf("asking the reviewer to compare generations %d and %d", b.Rank.A, b.Rank.B)
	}
	if b.Review {
		return "asking the reviewer"
	}
	if b.Judge {
		return "asking the judge about the recent steps"
	}
	if b.Again {
		return fmt.Sprintf("judging step %d again", b.Step)
	}
	line := fmt.Sprintf("step %d starts%s", b.Step, by(b)+on(b.Worker))
	for _, id := range b.Messages {
		line += fmt.Sprintf(", with message %d", id)
	}
	return line
}

func (n *Narrator) launchEnd(l Launch) (Tone, string) {
	switch {
	case l.Review || l.Judge && l.Outcome == event.OK: // the review, or the wait for it, says the rest
		return Normal, ""
	case l.Judge:
		return Alert, joined(": ", "the judge failed, so the detector decides alone", text.Line(l.Reason, 300))
	case l.Verdict == "":
		return Alert, joined(": ", fmt.Sprintf("step %d was not judged (%s)", l.Step, l.Outcome), text.Line(l.Reason, 300))
	}
	lines := []string{Headline(l)}
	if len(l.Flaky) > 0 {
		lines = append(lines, flakyLine(l.Flaky))
	}
	if l.Refusal != "" {
		lines = append(lines, "done not accepted: "+text.Line(l.Refusal, 300))
	}
	if l.Nudge != "" {
		lines = append(lines, "nudge: "+text.Line(l.Nudge, 300))
	}
	for _, ask := range l.Decided.Asks {
		if ask.Void {
			lines = append(lines, fmt.Sprintf("ask %s: %s", ask.ID, text.Line(ask.Subject(), 200)))
		} else {
			lines = append(lines, AskLines(AskOf(ask), n.Furrow)...)
		}
	}
	return ToneOf(l.Verdict), strings.Join(lines, "\n")
}
