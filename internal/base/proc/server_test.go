package proc

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

func TestServerRunsCommandsInOneSandbox(t *testing.T) {
	self, _ := os.Executable()
	server := NewServer(self, script(t, "").Tag)
	defer server.Close()
	run := func(line, key string) (Result, string) {
		t.Helper()
		var out bytes.Buffer
		c := script(t, line)
		c.Stdin, c.Stdout, c.Stderr, c.Wrap = strings.NewReader("in"), &out, &out, []string{"/usr/bin/env"}
		result, err := server.Run(c, key)
		if err != nil {
			t.Fatal(err)
		}
		return result, out.String()
	}
	if result, out := run("cat; echo err >&2; exit 3", "a"); result != (Result{Exit: 3}) || out != "inerr\n" {
		t.Errorf("got %+v, %q", result, out)
	}
	_, first := run("echo $PPID", "a")
	_, same := run("echo $PPID", "a")
	_, other := run("echo $PPID", "b")
	if first != same || first == other {
		t.Errorf("the servers were %q, %q and, for another key, %q", first, same, other)
	}
	_, stray := run("sleep 600 >/dev/null 2>&1 & echo $!", "b")
	if result, _ := run("kill -0 "+stray, "b"); result.OK() {
		t.Error("what a command left behind lives on")
	}
	if result, _ := run("kill -9 $PPID", "b"); result.Ending != Lost {
		t.Errorf("with its server killed: %+v", result)
	}
	if result, _ := run("true", "b"); !result.OK() {
		t.Errorf("after that: %+v", result)
	}
}
