// Package configs reads a task's settings and holds the texts that ship with furrow: task
// templates, prompts and model profiles.
//
// The API offered to other programs is Load, the Config it returns, and Flags. The other
// exported names serve furrow's own packages and may change.
package configs

import "time"

// FileName is the name of a task's configuration file.
const FileName = "furrow.toml"

// Config is furrow.toml with its defaults filled in. docs/configuration.md describes each key.
type Config struct {
	Harness      Harness      `toml:"harness"`
	Gates        []Gate       `toml:"gate"`
	Score        Score        `toml:"score"`
	Limits       Limits       `toml:"limits"`
	Sandbox      Sandbox      `toml:"sandbox"`
	Loop         Loop         `toml:"loop"`
	Review       Review       `toml:"review"`
	Budget       Budget       `toml:"budget"`
	Generations  Generations  `toml:"generations"`
	Result       Result       `toml:"result"`
	Collapse     Collapse     `toml:"collapse"`
	Keep         Keep         `toml:"keep"`
	Ask          Ask          `toml:"ask"`
	Quota        Quota        `toml:"quota"`
	Schedule     Schedule     `toml:"schedule"`
	Notify       Notify       `toml:"notify"`
	Capabilities []Capability `toml:"capability"`

	// Anima is set for a task that was made for anima_sdk.
	Anima *Anima `toml:"-"`
}

// Agent names a harness and its model: the first choice, or a fallback.
type Agent struct {
	Name    string   `toml:"name" choices:"claude codex gemini opencode pi deepagents builtin acp"`
	Command string   `toml:"command"`
	Bin     string   `toml:"bin"`
	Model   string   `toml:"model"`
	Args    []string `toml:"args"`
	Profile string   `toml:"profile"`
	BaseURL string   `toml:"base_url"`
}

// Harness is the [harness] table.
type Harness struct {
	Agent
	Timeout       Duration `toml:"timeout"`
	IdleTimeout   Duration `toml:"idle_timeout"`
	SmartZone     float64  `toml:"smart_zone"` // up to 1, a share of the window; above, tokens; 0 is off
	LimitPatterns []string `toml:"limit_patterns"`
	Fallback      []Agent  `toml:"fallback"`
}

// Choices lists the harness and then its fallbacks. A fallback with no name or command is another
// model of the same harness.
func (h Harness) Choices() []Agent {
	choices := []Agent{h.Agent}
	for _, fallback := range h.Fallback {
		if fallback.Name == "" && fallback.Command == "" {
			model := fallback.Model
			fallback = h.Agent
			fallback.Model = model
		}
		choices = append(choices, fallback)
	}
	return choices
}

// Gate is one [[gate]].
type Gate struct {
	Name    string   `toml:"name"`
	Run     string   `toml:"run"`
	Timeout Duration `toml:"timeout"`
	When    string   `toml:"when" choices:"step done"`
	Report  string   `toml:"report"` // JUnit XML that the command writes
	Fixes   bool     `toml:"fixes"`  // what the command writes is kept
}

// AtDone reports whether the gate runs only when done is claimed and at the run's end.
func (g Gate) AtDone() bool { return g.When == "done" }

// Score is the [score] table. There is no score if Run is empty.
type Score struct {
	Run     string   `toml:"run"`
	Pattern string   `toml:"pattern"`
	Better  Better   `toml:"better" choices:"higher lower"`
	Timeout Duration `toml:"timeout"`
	Repeats int      `toml:"repeats"`
	Explore int      `toml:"explore"`
	Target  *float64 `toml:"target" signed:"true"`
	Holdout string   `toml:"holdout"`
	Metric  string   `toml:"metric"`
	MinGain float64  `toml:"min_gain"`
}

// Better is the direction in which a score improves: "higher" or "lower".
type Better string

// Gain returns by how much score is better than base; it is negative if score is worse.
func (b Better) Gain(score, base float64) float64 {
	if b == "lower" {
		return base - score
	}
	return score - base
}

// Limits is the [limits] table.
type Limits struct {
	Protect     []string `toml:"protect"`
	Only        []string `toml:"only"`
	MaxLines    int      `toml:"max_lines"`
	MaxFileSize Size     `toml:"max_file_size"`
	AppendOnly  []string `toml:"append_only"`
}

// Sandbox is the [sandbox] table.
type Sandbox struct {
	Mode       string   `toml:"mode" choices:"off guard strict"`
	Hide       []string `toml:"hide"`
	ChecksOnly []string `toml:"checks_only"`
	Writable   []string `toml:"writable"`
	Secrets    []string `toml:"secrets"`
	EnvFile    string   `toml:"env_file"`
}

// Loop is the [loop] table. An empty OnDone stands for a default that depends on the command.
type Loop struct {
	Setup   string   `toml:"setup"`
	Plan    string   `toml:"plan"`
	Repairs int      `toml:"repairs"`
	Notes   []string `toml:"notes"`
	Track   []string `toml:"track"`
	Commit  bool     `toml:"commit"`
	OnDone  string   `toml:"on_done" choices:"end next continue"`
	Prompt  string   `toml:"prompt"`
	Pause   Duration `toml:"pause"`
	Branch  string   `toml:"-"` // only a flag sets it
}

// DefaultCost is the cost budget, in US dollars, when the person has set none. It counts every
// call that a subscription is not known to pay for.
const DefaultCost = 25.0

// Budget is the [budget] table. Zero is no limit; a nil Cost depends on who is billed.
type Budget struct {
	Steps       int      `toml:"steps" json:"steps,omitempty"`
	Generations int      `toml:"generations" json:"generations,omitempty"`
	Time        Duration `toml:"time" json:"time,omitempty"`
	Tokens      int64    `toml:"tokens" json:"tokens,omitempty"`
	Cost        *float64 `toml:"cost" json:"cost_usd,omitempty"`
}

// Dollars returns the cost budget, or 0 for none.
func (b Budget) Dollars() float64 {
	if b.Cost == nil {
		return 0
	}
	return *b.Cost
}

// Generations is the [generations] table.
type Generations struct {
	From       string   `toml:"from" choices:"fresh last best alternate"`
	Inherit    []string `toml:"inherit"`
	Shared     []string `toml:"shared"`
	BlindSteps int      `toml:"blind_steps" signed:"true"`
	StepsEach  int      `toml:"steps_each"`
	Parallel   int      `toml:"parallel"`
	Harnesses  []Agent  `toml:"harnesses"`
}

// Result is the [result] table.
type Result struct {
	File  string `toml:"file"`
	Merge bool   `toml:"merge"`
	Run   string `toml:"run"`
}

// Collapse is the [collapse] table.
type Collapse struct {
	Enabled bool `toml:"enabled"`
	Plateau int  `toml:"plateau"`
	Judge   bool `toml:"judge"`
}

// Keep is the [keep] table. Zero is no limit.
type Keep struct {
	RolledBack  Duration `toml:"rolled_back"`
	Generations int      `toml:"generations"`
}

// Ask is the [ask] table.
type Ask struct {
	Timeout Duration `toml:"timeout"`
	Guard   []string `toml:"guard"`
	Defer   bool     `toml:"defer"`
}

// Quota is the [quota] table.
type Quota struct {
	Reserve  float64  `toml:"reserve"`
	Leftover Duration `toml:"leftover"`
	Overage  bool     `toml:"overage"`
}

// Schedule is the [schedule] table.
type Schedule struct {
	Cron     string `toml:"cron"`
	Timezone string `toml:"timezone"`
	Fresh    bool   `toml:"fresh"`
}

// Notify is the [notify] table.
type Notify struct {
	Command  string   `toml:"command"`
	URLs     []string `toml:"urls"`
	Telegram Telegram `toml:"telegram"`
}

// Telegram is the [notify.telegram] table.
type Telegram struct {
	Token  string `toml:"token"`
	Chat   int64  `toml:"chat" signed:"true"` // a group's is negative
	Server string `toml:"server"`             // "" is Telegram's own
}

// Capability is one [[capability]], with exactly one of Secret, Skill and MCP.
type Capability struct {
	Name    string `toml:"name"`
	Granted bool   `toml:"granted"`
	Secret  string `toml:"secret"` // the name of an environment variable
	Skill   string `toml:"skill"`  // a directory
	MCP     string `toml:"mcp"`    // the command line of a stdio server, or the URL of an HTTP one
}

// A gate's defaults.
const (
	defaultGateTimeout = Duration(15 * time.Minute)
	everyStep          = "step"
)

func defaults() Config {
	return Config{
		Harness:     Harness{Timeout: Duration(45 * time.Minute), IdleTimeout: Duration(15 * time.Minute), SmartZone: 0.4},
		Score:       Score{Timeout: Duration(30 * time.Minute), Repeats: 3},
		Limits:      Limits{MaxFileSize: 100e6},
		Sandbox:     Sandbox{Mode: "guard"},
		Loop:        Loop{Repairs: 1, Notes: []string{"NOTES.md", "LESSONS.md"}, Commit: true},
		Review:      Review{When: "done"},
		Generations: Generations{From: "fresh", BlindSteps: 5, Parallel: 1},
		Collapse:    Collapse{Enabled: true, Plateau: 20},
		Ask:         Ask{Timeout: Duration(8 * time.Hour)},
	}
}

// Checked reports whether steps face a gate or a score.
func (c Config) Checked() bool { return len(c.Gates) > 0 || c.Score.Run != "" }
