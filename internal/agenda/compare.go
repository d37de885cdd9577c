package agenda

import "strings"

// A Comparison says how a plan has changed.
type Comparison struct {
	Ticked  []int // the items that were open and are now done, as indexes in the later plan
	Dropped []int // those that were open, and are gone or have lost criteria, as indexes in the earlier one
	Added   int   // open items that are new, or were done

	before, after *Plan
	places        []int
}

// Compare pairs the items of two versions of a plan.
func Compare(before, after *Plan) Comparison {
	c := Comparison{before: before, after: after, places: pair(before, after), Added: len(after.Items) - after.Done()}
	for i, j := range c.places {
		was := &before.Items[i]
		if was.Done {
			continue
		}
		if j < 0 || after.Items[j].criteria < was.criteria {
			c.Dropped = append(c.Dropped, i)
		}
		switch {
		case j < 0:
		case after.Items[j].Done:
			c.Ticked = append(c.Ticked, j)
		default:
			c.Added--
		}
	}
	return c
}

// Follow returns the index in the later plan of the item that had an ID in the earlier one, or -1.
func (c Comparison) Follow(id string) int {
	if i := c.before.Find(id); i >= 0 {
		return c.places[i]
	}
	return -1
}

// Reopened returns the later file with the items in Ticked open again. Ticks that complete no item stay.
func (c Comparison) Reopened() []byte { return c.unticked(func(item Item) bool { return item.Done }) }

// Unticked returns the later file with none of the ticks that the earlier one lacked.
func (c Comparison) Unticked() []byte { return c.unticked(func(Item) bool { return true }) }

// UntickedIn is Unticked for one item of the later plan.
func (c Comparison) UntickedIn(id string) []byte {
	return c.unticked(func(item Item) bool { return item.ID == id })
}

func (c Comparison) unticked(wanted func(Item) bool) []byte {
	var edits []edit
	for i, j := range c.places {
		if was := c.before.Items[i]; j >= 0 && !was.Done && wanted(c.after.Items[j]) {
			edits = append(edits, c.after.untick(c.after.Items[j], c.before, was)...)
		}
	}
	return c.after.edited(edits)
}

// pair returns, for each item of a plan, its index in a later version, or -1. An item is known by its ID, or
// else by wording that holds its own, as when an agent adds "(done in step 4)".
func pair(before, after *Plan) []int {
	places, unpaired := make([]int, len(before.Items)), map[string]int{}
	for j := range after.Items {
		if j >= len(before.Items) || before.Items[j].ID != after.Items[j].ID {
			unpaired[after.Items[j].ID] = j
		}
	}
	var lost []int
	for i := range before.Items {
		id := before.Items[i].ID
		if j, moved := unpaired[id]; moved {
			places[i] = j
			delete(unpaired, id)
		} else if places[i] = i; i >= len(after.Items) || after.Items[i].ID != id {
			places[i], lost = -1, append(lost, i)
		}
	}
	const mostTries = 1 << 20 // past that, the plan has been written anew
	if len(lost)*len(unpaired) > mostTries {
		return places
	}
	for _, i := range lost {
		name := before.Items[i].name
		for _, j := range unpaired {
			if name != "" && strings.Contains(after.Items[j].name, name) && (places[i] < 0 || j < places[i]) {
				places[i] = j
			}
		}
		if places[i] >= 0 {
			delete(unpaired, after.Items[places[i]].ID)
		}
	}
	return places
}

// CarryTicks returns the file of a plan with those items ticked that another version has done since a common base.
func CarryTicks(base, from, onto *Plan) []byte {
	there, here := pair(from, base), pair(from, onto)
	var done []int
	for i, j := range here {
		if from.Items[i].Done && j >= 0 && !onto.Items[j].Done && (there[i] < 0 || !base.Items[there[i]].Done) {
			done = append(done, j)
		}
	}
	return onto.Tick(done...)
}
