package configs

// Conventions are the ways in which a task made for another tool differs, beyond what furrow.toml can
// say. The zero value is an ordinary task.
type Conventions struct {
	StopFile          string   // in a generation's root, says that it has finished
	SettingsFiles     []string // steer the task, as furrow.toml does
	Scripts           []string // belong to the other tool, and are not copied into generations
	Experiments       []string // hold other tasks and their results; not copied either, and hidden from a blind generation
	HarnessEnv        []string // as NAME=value
	WorkspaceVariable string   // tells the harness where its workspace is
	LaterSettings     string   // a generation's own settings file, which changes the task's
	Unhonoured        []string // variables that are set, and that furrow does nothing with

	MakesShared bool // a shared path that does not exist is made
	FixedGoal   bool // no other goal file can take the place of the present one
	OwnGoal     bool // a generation may change its copy of the goal file, and then goes by that
	// ByDirectory is true if the directories are the record: a run goes on in the highest one, even if
	// furrow did not make it, and never in one that has ended.
	ByDirectory bool
}

// Conventions returns those of anima_sdk, if the task was made for that.
func (c Config) Conventions() Conventions {
	if c.Anima == nil {
		return Conventions{}
	}
	return Conventions{
		StopFile: "STOP", SettingsFiles: []string{AnimaEnvName}, Scripts: []string{"meta_loop.sh"},
		HarnessEnv: c.Anima.Env, WorkspaceVariable: "ANIMA_TASK_DIR", Unhonoured: c.Anima.Ignored, LaterSettings: c.Anima.Later,
		Experiments: c.Anima.experiments, OwnGoal: true, MakesShared: true, FixedGoal: true, ByDirectory: true,
	}
}
