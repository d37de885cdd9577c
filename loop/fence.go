package loop

import (
	"os"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/confine/sandbox"
)

// fenceIn narrows the plan for one command in a worktree; see generations.Fence. furrow's own git, which
// has the branch to move, goes without.
func (c *confinement) fenceIn(p *sandbox.Plan, r role) (done func(), err error) {
	fence := c.layout.Fence
	if fence == nil || r != asAgent && r != asCheck { // the other roles write nothing of the workspace
		return func() {}, nil
	}
	dir, err := os.MkdirTemp(c.Task.Path("run"), "git-")
	if err != nil {
		return func() {}, err
	}
	writable, readOnly, err := fence.StandIn(dir)
	p.Swap(fence.Common, dir)
	p.Set(sandbox.Writable, writable...)
	p.Set(sandbox.ReadOnly, readOnly...)
	if r == asAgent {
		p.Set(sandbox.Hidden, fence.Secret...)
	}
	return func() { c.Log.Removed(disk.RemoveAll(dir)) }, err
}
