package collapse

import "iter"

// Report says whether and where a history collapsed.
type Report struct {
	Collapsed bool `json:"collapsed"`
	// Step is the number of the step at which the generation would have been ended.
	Step     int    `json:"step,omitempty"`
	Kind     Kind   `json:"kind,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Steps is how many steps there were, and After how many of them followed the collapse.
	Steps int `json:"steps,omitempty"`
	After int `json:"steps_after,omitempty"`
}

// Detect runs a [Detector], with no plateau, over a history and reports the
// first collapse. A history has no verdicts, so a step that names no file and
// leaves the tree as it was is taken to be idle.
func Detect(steps iter.Seq2[Step, error]) (Report, error) {
	d := New(0)
	var r Report
	tree := ""
	for s, err := range steps {
		if err != nil {
			return Report{}, err
		}
		if r.Steps++; r.Collapsed {
			r.After++
			continue
		}
		if len(s.Files) == 0 && s.AddedText == "" && s.AddedCode == "" && s.Tree != "" && s.Tree == tree {
			s.Idle = true
		}
		tree = s.Tree
		if f := d.Observe(s); f.Level == Collapsed {
			r.Collapsed, r.Step, r.Kind, r.Evidence = true, s.Number, f.Kind, f.Evidence
		}
	}
	return r, nil
}
