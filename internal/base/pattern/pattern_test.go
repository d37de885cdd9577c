package pattern

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// ignored follows git, for which nothing inside an ignored directory can be an exception.
func ignored(l List, path string, isDir bool) bool {
	if parent := filepath.Dir(path); parent != "." && ignored(l, parent, true) {
		return true
	}
	matched, _ := l.Decide(path, isDir)
	return matched
}

func TestAgreesWithGit(t *testing.T) {
	pieces := []string{
		"a", "a", "b", "ab", ".c", "/", "/", "/", "*", "*", "**", "**/", "/**", "***", "?", "[ab]", "[!a]", "[^a]", "[a-c]", "[]a]", "[a-]",
		"[[:digit:]]", "[", "]", "{a,b}", "{", `\`, `\*`, `\!`, `\#`, `\ `, " ", "#", "!", "-",
	}
	names := []string{"a", "a", "b", "b", "ab", "a.c", "1", "-", "]", "[", "*", "{a,b}", "{", "a ", "#a", "!a", `a\`}
	random, root := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	some := func(from []string, most int, glue string) string {
		picked := make([]string, 1+random.IntN(most))
		for i := range picked {
			picked[i] = from[random.IntN(len(from))]
		}
		return strings.Join(picked, glue)
	}

	// Each case has a directory of its own, so that git is asked once about them all.
	type probe struct {
		rules, path, full string
		isDir             bool
	}
	quirk := regexp.MustCompile(`[^/\n*]\*\*+(\\?/|\s)`) // git lets "a**" span directories, against its own manual
	var probes []probe
	var input strings.Builder
	for n := range cases {
		rules, dir := some(pieces, 4, "")+[]string{"\n", "\r\n"}[n%2]+[]string{"", "!"}[n/2%2]+some(pieces, 3, "")+"\n", strconv.Itoa(n)
		if quirk.MatchString(rules) {
			continue
		}
		made := some(names, 2, "/")
		_ = os.MkdirAll(filepath.Join(root, dir, made), 0o700)
		if err := os.WriteFile(filepath.Join(root, dir, ".gitignore"), []byte(rules), 0o600); err != nil {
			t.Fatal(err)
		}
		for i := range 30 {
			path := []string{made, made + "/" + some(names, 2, "/"), some(names, 1, "")}[min(i, 1+i%2)]
			probes = append(probes, probe{rules, path, dir + "/" + path, strings.HasPrefix(made+"/", path+"/")})
			input.WriteString(dir + "/" + path + "\x00")
		}
	}
	cmd := exec.Command("sh", "-c", "git init -q --template= && git check-ignore --no-index -z --stdin")
	cmd.Dir, cmd.Stdin = root, strings.NewReader(input.String())
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	byGit, failures := slices.Sorted(strings.SplitSeq(string(out), "\x00")), 0
	for _, p := range probes {
		if _, want := slices.BinarySearch(byGit, p.full); ignored(Parse(p.rules), p.path, p.isDir) != want {
			t.Errorf("%q on %q (directory: %v): git says %v", p.rules, p.path, p.isDir, want)
			if failures++; failures == 20 {
				t.FailNow()
			}
		}
	}
}

const cases = 600

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		list     List
		in, outs string
	}{
		{New("tests/", "!tests/new/"), "tests/a x/tests/a", "tests tests/new/a /etc/passwd"},
		{New("./a", "*.go", "!./b.go"), "a a/x x/b.go", "x/a b.go"},
		{Paths("./a[1]*{x}"), "a[1]*{x} a[1]*{x}/y", "a1x x/a[1]*{x}"},
		{New("/a", "b").Under("d[1]", false), "d[1]/a d[1]/b d[1]/x/b", "a b d1/a"},
		{New("/a", "b").Under("d", true), "d/a b", "a"},
	} {
		for _, path := range strings.Fields(c.in + " " + c.outs) {
			if want := slices.Contains(strings.Fields(c.in), path); c.list.Covers(path, false) != want {
				t.Errorf("%v on %s: want %v", c.list, path, want)
			}
		}
	}
}

func TestReaches(t *testing.T) {
	list := New("out/*/keep", "d[!x]ta/**/x", "!cache/y", "*.bin")
	for dir, want := range map[string]bool{"out": true, "out/a": true, "out/a/b": false, "data/a/b": true, "cache": false} {
		if list.Reaches(dir, false) != want || !list.Reaches(dir, true) {
			t.Errorf("%s: want %v", dir, want)
		}
	}
}

func TestCheck(t *testing.T) {
	for p, fine := range map[string]bool{
		"tests/": true, "./a": true, "!a": true, `a\[1\]`: true, "{{name}}/": true, ".env": true, "**": true,
		"": false, "./": false, ".": false, "a/./b": false, "[a": false, "../a": false, "*.{c,h}": false, `src\a`: false,
	} {
		if err := Check(p); (err == nil) != fine {
			t.Errorf("%q: got %v", p, err)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("!a/**/[![:alpha:]b-]\\ ", "a/b/c")
	f.Fuzz(func(t *testing.T, p, path string) {
		_ = Check(p)
		New(p).Under("d", false).Covers(path, false)
		Parse(p).Reaches(path, false)
		if path = filepath.Clean(path); filepath.IsLocal(path) && path != "." && !Paths(path).Covers(path, false) {
			t.Errorf("%q does not match itself", path)
		}
	})
}

func TestWithinMatchesWhatTheWholePathWould(t *testing.T) {
	for _, line := range []string{"*.env", "/app/x", "/other/x", "app/*/x", "**/x", "/*/web/x", "app/**/x", "/x"} {
		list := Parse(line)
		for _, dir := range []string{"app", "app/web"} {
			for _, path := range []string{"x", "web/x", "a.env", "y"} {
				want, _ := list.Decide(dir+"/"+path, false)
				if got, _ := list.Within(dir).Decide(path, false); got != want {
					t.Errorf("%q within %s: %s gives %v", line, dir, path, got)
				}
			}
		}
	}
}
