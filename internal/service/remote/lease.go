package remote

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/furrow/furrow/internal/base/text"
)

// MostPlaces bounds how many generations a worker takes at once.
const MostPlaces = 64

// Presence is what a worker says of itself at every beat. It expires after the grace.
type Presence struct {
	Version string `json:"version"`
	Places  int    `json:"places"`
	Harness string `json:"harness,omitempty"` // the first that it has installed
	Boot    string `json:"boot"`              // new with each process
	Left    bool   `json:"left,omitempty"`    // it has been stopped

	At time.Time `json:"-"` // by the hub's clock; zero if there is no presence
}

const presenceKey = "presence"

// Announce renews a worker's presence.
func (l *Line) Announce(ctx context.Context, p Presence) error {
	data, _ := json.Marshal(p) // it has only plain fields
	return l.try(ctx, patience, func(ctx context.Context, s stores) error {
		_, err := s.leases.Put(ctx, presenceKey, data)
		return err
	})
}

// Presence returns the worker's, or the zero value. An error says nothing of the worker, only of the hub.
func (l *Line) Presence(ctx context.Context) (p Presence, err error) {
	err = l.try(ctx, patience, func(ctx context.Context, s stores) error {
		entry, err := s.leases.Get(ctx, presenceKey)
		if err == nil && json.Unmarshal(entry.Value(), &p) == nil {
			p.At, p.Places = entry.Created(), min(p.Places, MostPlaces)
			p.Version, p.Harness = text.Line(p.Version, 80), text.Line(p.Harness, 40)
		}
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		}
		return err
	})
	return p, err
}

func placeKey(place int) string { return "place." + strconv.Itoa(place) }

// Holders returns who has each of a worker's places, or "" for one that is free.
func (l *Line) Holders(ctx context.Context, places int) (holders []string, err error) {
	holders = make([]string, max(places, 0))
	err = l.try(ctx, patience, func(ctx context.Context, s stores) error {
		for place := range holders {
			if entry, err := s.leases.Get(ctx, placeKey(place)); err == nil {
				holders[place] = string(entry.Value())
			} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
				return err
			}
		}
		return nil
	})
	return holders, err
}

// Lease takes or renews a place for the length of the grace, and reports whether it is the holder's now.
func (l *Line) Lease(ctx context.Context, place int, holder string) (held bool, err error) {
	err = l.try(ctx, patience, func(ctx context.Context, s stores) error {
		entry, err := s.leases.Get(ctx, placeKey(place))
		switch {
		case errors.Is(err, jetstream.ErrKeyNotFound):
			_, err = s.leases.Create(ctx, placeKey(place), []byte(holder))
		case err == nil && string(entry.Value()) == holder:
			_, err = s.leases.Update(ctx, placeKey(place), []byte(holder), entry.Revision())
		case err == nil:
			return nil
		}
		if held = err == nil; errors.Is(err, jetstream.ErrKeyExists) { // another was quicker
			return nil
		}
		return err
	})
	return held, err
}

// Vacate gives a place up, if the holder has it.
func (l *Line) Vacate(ctx context.Context, place int, holder string) error {
	return l.try(ctx, patience, func(ctx context.Context, s stores) error {
		entry, err := s.leases.Get(ctx, placeKey(place))
		if errors.Is(err, jetstream.ErrKeyNotFound) || err == nil && string(entry.Value()) != holder {
			return nil
		} else if err != nil {
			return err
		}
		return s.leases.Delete(ctx, placeKey(place), jetstream.LastRevision(entry.Revision()))
	})
}
