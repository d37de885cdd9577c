package event

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/furrow/furrow/configs"
)

func TestSettingsAreStoredWholeAndAsEver(t *testing.T) {
	const hour = configs.Duration(3600e9)
	flags := configs.Flags{
		Harness: "h", Fallback: []string{"f"}, Model: "m", Profile: "p", Gates: []string{"g"}, Setup: "s", Plan: "l", Review: "r", ReviewModel: "n",
		Branch: "b", Parallel: new(3), On: []string{"w"}, Merge: true, MaxSteps: new(0), MaxGenerations: new(2), MaxTime: new(hour * 3 / 2), MaxCost: new(0.5), Leftover: new(48 * hour),
	}
	budget := configs.Budget{Steps: 1, Generations: 2, Time: hour, Tokens: 3, Cost: new(0.0)}
	for _, given := range []reflect.Value{reflect.ValueOf(flags), reflect.ValueOf(budget)} {
		for field, value := range given.Fields() {
			if value.IsZero() {
				t.Errorf("%s.%s is new: store it, or a resumed run loses it", given.Type(), field.Name)
			}
		}
	}
	const want = `[{"harness":"h","fallback":["f"],"model":"m","profile":"p","gates":["g"],"setup":"s",` +
		`"plan":"l","review":"r","review_model":"n","branch":"b","parallel":3,"on":["w"],"merge":true,"max_steps":0,"max_generations":2,` +
		`"max_time":"1h30m","max_cost":0.5,"leftover":"48h"},{"steps":1,"generations":2,"time":"1h","tokens":3,"cost_usd":0}]`
	if got, err := json.Marshal([]any{FlagsOf(flags), BudgetOf(budget)}); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	var read RunOpened
	if err := json.Unmarshal([]byte(want), &[]any{&read.Flags, &read.Budget}); err != nil || !reflect.DeepEqual(read.Flags.Given(), flags) || !reflect.DeepEqual(read.Budget, BudgetOf(budget)) {
		t.Errorf("read back %+v, %v", read, err)
	}
}
