package configs

import "testing"

func TestTheTasksHarnessTakesThePersonsSettingsOnlyIfItIsTheSame(t *testing.T) {
	const personal = "[harness]\nname = 'claude'\nmodel = 'opus'\ntimeout = '1m'\n"
	for task, model := range map[string]string{
		"": "opus", "harness.name = 'claude'": "opus", "harness.model = 'haiku'": "haiku", "harness.name = 'codex'": "", "harness.command = './a'": "",
	} {
		c, err := Sources{Task: task, Personal: personal}.Parse(t.TempDir(), nil)
		if err != nil || c.Harness.Model != model || c.Harness.Timeout.Std().Minutes() != 1 {
			t.Errorf("%q gives %+v, %v; want the model %q", task, c.Harness, err, model)
		}
	}
}
