package gitrepo

import "testing"

func TestDeparture(t *testing.T) {
	byPerson := func(to, message string) entry { return entry{to: to, message: message} }
	byAgent := func(to, message string) entry { return entry{to: to, message: message, agents: true} }
	own := byPerson("a", ownMessage)
	for name, c := range map[string]struct {
		log     []entry // newest first
		persons bool
		brought string
	}{
		"the person switches":            {[]entry{byPerson("f", "checkout: moving from work to feature"), own}, true, ""},
		"and the agent commits there":    {[]entry{byAgent("g", "commit: x"), byPerson("f", "checkout: moving from work to feature"), own}, true, ""},
		"or makes a branch there":        {[]entry{byAgent("f", "checkout: moving from feature to topic"), byPerson("f", "checkout: moving from work to feature"), own}, true, ""},
		"the agent makes a branch":       {[]entry{byAgent("b", "commit: x"), byAgent("a", "checkout: moving from work to topic"), own}, false, ""},
		"after the person has come back": {[]entry{byAgent("a", "checkout: moving from work to topic"), byPerson("a", "checkout: moving from main to work")}, false, ""},
		"the agent branches from main":   {[]entry{byAgent("m", "checkout: moving from main to topic"), byAgent("m", "checkout: moving from work to main"), own}, false, "m"},
		"there is no log":                {nil, false, ""},
	} {
		if d := departureOf(c.log, "work"); d.persons != c.persons || d.brought.to != c.brought {
			t.Errorf("%s: %+v", name, d)
		}
	}
}
