package state

import (
	"slices"

	"github.com/furrow/furrow/internal/record/event"
)

// A Place is where a generation's commands run.
type Place struct {
	Worker string // the last that it was on; "" for the pilot
	Epoch  int
	Held   bool // it is on that worker now
	New    bool // it has yet to be set up and measured there
}

// Unreported is a launch whose worker was lost.
type Unreported struct {
	Generation, Epoch, Launch, Run int
	Worker                         string
	Payer                          event.Payer
	Known, Reserved                event.Usage // what it had reported, and how much more it may have used
}

const mostUnreported = 500

// Finals compare the best generations of several machines on one.
type Finals struct {
	Of     []int
	Worker string
	Scores []FinalScore
}

// A FinalScore is one generation's. It is nil if the score command failed.
type FinalScore struct {
	Generation int
	Score      *float64
}

func (s *State) applyWorker(e event.Event) {
	switch b := e.Body.(type) {
	case event.RunOpened:
		for _, number := range s.Run.Active {
			if len(b.Flags.Workers()) == 0 {
				s.edit(number).comeHome()
			}
		}
	case event.GenerationOpened:
		s.edit(b.Generation).comeHome()
	case event.Placed:
		g := s.edit(e.Generation)
		g.Place, g.Checks = Place{Worker: b.Worker, Epoch: b.Epoch, Held: true, New: true}, ""
	case event.WorkerLost:
		g := s.edit(e.Generation)
		if g.Place.Held = false; b.Launch != 0 && g.Launch != nil {
			s.Unreported = with(s.Unreported, Unreported{
				Generation: g.Number, Epoch: g.Place.Epoch, Launch: b.Launch, Run: s.Run.Number,
				Worker: b.Worker, Payer: g.Launch.Payer, Known: g.Launch.Usage, Reserved: b.Reserved,
			}, mostUnreported)
		}
	case event.Reported:
		s.reported(b)
	case event.Measured:
		s.edit(b.Generation).Place.New = false
		if len(b.Edited) > 0 {
			s.Finals = Finals{}
		}
	case event.Decided:
		if b.Verdict == event.Kept {
			s.Finals = Finals{}
		}
	case event.Revised:
		s.Finals = Finals{}
	case event.Finalist:
		if s.Finals.Worker != b.Worker || !slices.Equal(s.Finals.Of, b.Of) {
			s.Finals = Finals{Of: b.Of, Worker: b.Worker}
		}
		s.Finals.Scores = append(slices.Clone(s.Finals.Scores), FinalScore{e.Generation, b.Score})
	}
}

func (g *Generation) comeHome() {
	if g.Place.Worker != "" {
		g.Place, g.Checks = Place{Epoch: g.Place.Epoch, New: true}, ""
	}
}

func (s *State) reported(b event.Reported) {
	owed, _ := find(s.Unreported, func(u Unreported) bool { return u.Launch == b.Launch })
	s.Unreported = without(s.Unreported, func(u Unreported) bool { return u.Launch == b.Launch })
	if owed.Run != s.Run.Number { // this run's budget does not pay for an earlier one
		g := s.edit(owed.Generation)
		s.Total, g.Usage = s.Total.Plus(b.More), g.Usage.Plus(b.More)
		return
	}
	if s.spend(owed.Generation, b.More); b.Payer != event.Subscription {
		s.Run.Billed += b.More.Cost
	}
}

// Reserved returns what the run counts as spent until its lost workers report, and the part of the cost that no
// subscription is known to pay.
func (s State) Reserved() (reserved event.Usage, billed float64) {
	for _, u := range s.Unreported {
		if u.Run != s.Run.Number {
			continue
		}
		if reserved = reserved.Plus(u.Reserved); u.Payer != event.Subscription {
			billed += u.Reserved.Cost
		}
	}
	return reserved, billed
}

// Login names the harness of a launch on the machine where that runs.
func (l Launch) Login() string { return event.Login(l.Harness, l.Worker) }

// Final returns a generation's score in the finals, once all the finalists have one.
func (f Finals) Final(generation int) *float64 {
	if len(f.Scores) < len(f.Of) {
		return nil
	}
	final, _ := find(f.Scores, func(s FinalScore) bool { return s.Generation == generation })
	return final.Score
}

// NextFinalist returns the finalists, and the first that has yet to be scored, or 0. They are the best of each
// machine, if there are several. A held-out score, which the pilot takes, leaves nothing to compare.
func (s State) NextFinalist() (finalists []int, next int) {
	finals := s.Finals
	s.Finals = Finals{}
	var machines []string
	for _, g := range s.InOrder() {
		if g.HoldoutScore() != nil {
			return nil, 0
		}
		if g.Good.Score != nil && !slices.Contains(machines, g.Place.Worker) {
			machines, finalists = append(machines, g.Place.Worker), append(finalists, g.Number)
		}
	}
	if len(finalists) < 2 {
		return nil, 0
	}
	if !slices.Equal(finals.Of, finalists) {
		return finalists, finalists[0]
	}
	next, _ = find(finalists, func(number int) bool {
		return !slices.ContainsFunc(finals.Scores, func(s FinalScore) bool { return s.Generation == number })
	})
	return finalists, next
}
