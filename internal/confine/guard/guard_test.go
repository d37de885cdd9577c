package guard

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/proc"
)

func TestStops(t *testing.T) {
	further := []string{"fly deploy|destroy", "rsync --delete", "page-all", "git tag -d"}
	for want, lines := range map[bool][]string{
		true: {
			"git push", "git -C dir push origin main", "git -C status push", "git -c a=b --no-pager --git-dir=x push -f",
			"git push --dry-run --no-dry-run", "git push origin -- --dry-run", "git lfs push", "git subtree -P lib push origin main",
			"gh pr merge 3", "gh -R a/b release create v1 -n notes", "npm publish", "npm --registry x publish", "npm publish --dry-run false",
			"cargo +nightly publish", "docker --context x image push a", "docker buildx build -t a --push .", "terraform -chdir=x apply",
			"kubectl -n x delete pod a", "kubectl delete -n x pod a", "kubectl delete --dry-run=none pod a", "sendmail", "mail -s --help me",
			"fly -a x destroy", "rsync -a a b --delete", "rsync --delete=1 a b", "page-all -h pager", "git tag -d v1",
		},
		false: {
			"git", "git status", "git stash push", "git -C push status", "git --no-pager log push", "git commit -m push", "git push --dry-run",
			"git -C dir push -n", "git push -h", "git help push", "gh release list", "gh pr view merge", "gh pr merge --help", "npm run publish",
			"npm publish --dry-run", "cargo publish -n", "docker build .", "terraform plan", "kubectl -n x get delete",
			"kubectl delete --dry-run=client pod a", "aws s3 ls", "fly status", "rsync -a a b", "rsync --delete --dry-run a b", "git tag v1", "push",
		},
	} {
		for _, line := range lines {
			if argv := strings.Fields(line); stops(argv[0], argv[1:], further) != want {
				t.Errorf("%s: want %v", line, want)
			}
		}
	}
}

func TestWrapperPassesOnOrAsks(t *testing.T) {
	root := filepath.Join(t.TempDir(), "it's here")
	bin, wrappers, signals := filepath.Join(root, "bin"), filepath.Join(root, "wrappers"), filepath.Join(root, "signals")
	_ = os.MkdirAll(bin, 0o700)
	_ = os.WriteFile(filepath.Join(bin, "ship"), []byte("#!/bin/sh\nprintf '<%s>' \"$@\"\n"), 0o700)
	env := proc.Env{"PATH=" + bin}
	if err := Install(wrappers, os.Args[0], signals, []string{"ship it"}, env); err != nil {
		t.Fatal(err)
	}
	if _, err := Env(wrappers, env).LookPath("git"); err == nil {
		t.Error("a program that is not installed got a wrapper")
	}

	cmd := exec.Command("/bin/sh", "-c", `ship status 'a b'; ship it '; x'; ship it '; x'`)
	cmd.Env, cmd.Dir = Env(wrappers, env), root
	out, err := cmd.Output()
	requests, _ := filepath.Glob(filepath.Join(signals, RequestPrefix+"*"))
	if err == nil || string(out) != "<status><a b>" || len(requests) != 1 {
		t.Fatalf("got %q, %v, and the requests %v", out, err, requests)
	}
	if request, _ := os.ReadFile(requests[0]); !strings.Contains(string(request), `"run":["ship","it","; x"]`) {
		t.Errorf("got %s", request)
	}
}
