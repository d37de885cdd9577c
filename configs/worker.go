package configs

// ForWorker returns the settings that another machine needs to run the harness and the checks. Nothing is in them
// of the held-out data, the env file, the reviewer or the notifications.
func (c Config) ForWorker() Config {
	w := defaults()
	w.Harness, w.Gates, w.Score, w.Limits, w.Capabilities, w.Result = c.Harness, c.Gates, c.Score, c.Limits, c.Capabilities, c.Result
	w.Sandbox, w.Loop, w.Ask.Guard, w.Quota.Overage = c.Sandbox, c.Loop, c.Ask.Guard, c.Quota.Overage
	w.Score.Holdout, w.Sandbox.Hide, w.Sandbox.EnvFile, w.Loop.Prompt = "", nil, "", ""
	// It has only the generations that it may see.
	w.Generations.Shared, w.Generations.Harnesses, w.Generations.BlindSteps = c.Generations.Shared, c.Generations.Harnesses, 0
	return w
}

// IsChosen reports whether the agent is named, and not left to whatever is installed.
func (a Agent) IsChosen() bool { return a.Name+a.Command+a.Bin != "" }
