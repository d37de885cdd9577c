package loop

import (
	"context"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// verify looks at a result that is done as the person will get it: what it lacks of the workspace and,
// if a setup can make it ready, whether a clean copy passes the gates.
func (ms *measurer) verify(ctx context.Context, s state.Lane) error {
	g := s.Generation
	missing, err := ms.ws.Result.Undelivered(g.Good, g.ThisRun.Start, g.ThisRun.Began)
	if err != nil {
		return err
	}
	v := event.Verified{Missing: few(missing)}
	if ms.Config.Loop.Setup != "" && len(ms.Config.Gates) > 0 {
		fill := func(dir string) error { return ms.ws.Result.CleanCopy(g.Good, dir, ms.confinement.runner(asCopyCheck)) }
		err = ms.checker.inCopy(asCopyCheck, fill, func(checks backpressure.Checks) (err error) {
			v.Problem, v.Output, err = tryClean(ctx, checks)
			return err
		})
		v.Reinstall, v.Refused = true, v.Problem != "" && g.ThisRun.Unclean < ms.Config.Loop.Repairs
	}
	if err != nil {
		return err
	}
	if v.Problem != "" && len(missing) > 0 {
		v.Problem += ", which lacks " + text.List(v.Missing, len(missing))
	}
	return ms.ledger.Append(v)
}

// tryClean runs the setup and every gate, and says what fails first, if anything does.
func tryClean(ctx context.Context, checks backpressure.Checks) (problem, output string, err error) {
	const where = " fails on a clean copy of the result"
	if ran, err := checks.Run(ctx, backpressure.SetupCheck(checks.Config)); err != nil || !ran.OK() {
		return "the setup" + where, backpressure.Excerpt(ran.Output), err
	}
	gates, _, err := checks.Final(ctx, func(configs.Gate) bool { return true })
	if red := (event.Good{Gates: gates}).Red(); len(red) > 0 {
		return "the gate " + text.Quote(red[0].Name) + where, red[0].Output, err
	}
	return "", "", err
}
