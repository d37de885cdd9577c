package harness

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

func split(input string, pieceSize int) (lines []string) {
	s := stream{line: func(line string) { lines = append(lines, line) }, skipped: func() {}}
	for piece := range slices.Chunk([]byte(input), pieceSize) {
		_, _ = s.Write(piece)
	}
	s.flush()
	return lines
}

func TestLongStringsAreCutAndTheRestOfTheLineKept(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		var long strings.Builder
		for size := maxString - 500 + random.IntN(maxString); long.Len() < size; {
			long.WriteString([]string{`"`, `\`, "\n", "\x01", "ж", "a", `"}`}[random.IntN(7)])
		}
		input := "plain\r\n" + encode(struct{ Long, After string }{long.String(), "kept"}) + "\nlast"
		lines := split(input, 1+random.IntN(3*maxString))
		var got struct{ Long, After string }
		if len(lines) != 3 || lines[0] != "plain" || lines[2] != "last" || len(lines[1]) > maxString+100 {
			t.Fatalf("got %d lines", len(lines))
		}
		if err := json.Unmarshal([]byte(lines[1]), &got); err != nil || got.After != "kept" || !strings.HasPrefix(long.String(), strings.TrimRight(got.Long, "\ufffd")) {
			t.Fatalf("%v; after the string: %q", err, got.After)
		}
	}
}

func TestALineBeyondTheLimitIsSkippedWithANote(t *testing.T) {
	l, seen := newLaunch(t)
	l.Run = replay{stdout: `{"type":"user","x":[` + strings.Repeat("1,", maxLine/2) + "1]}\n" + saying("claude", "Done.").stdout}.run
	if r := named(t, "claude", l, time.Now()).Run(t.Context(), l); r.Outcome != event.OK || !seen.saw(event.Stumble, "longer than 8 MiB") {
		t.Errorf("got %+v", r)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("{\"a\":\"b\\\"\"}\r\n\nplain", uint8(3))
	f.Fuzz(func(t *testing.T, input string, size uint8) {
		whole := split(input, len(input)+1)
		if pieces := split(input, int(size)+1); !slices.Equal(whole, pieces) {
			t.Errorf("whole %q, in pieces %q", whole, pieces)
		}
	})
}

func toolResult(output string) (start, end string) {
	return `{"type":"user","message":{"role":"user","content":[{"tool_use_id":"toolu_0","type":"tool_result","content":"` + output,
		`","is_error":false}]},"parent_tool_use_id":null,"session_id":"36f0b8a4-8e23-40f0-b46c-cec11f6ad9d4"}` + "\n"
}

const sourceLine = `\tif err := plough(\"field\"); err != nil { return err } // борозда\n`

// BenchmarkStream reads 200 MB: each harness's recorded events over and over, and for Claude Code
// also with a tool's output of 8 kB after each round, as when an agent reads files.
func BenchmarkStream(b *testing.B) {
	recording := func(path string) string { return string(readSettings("testdata/recordings/" + path + ".stdout")) }
	// A launch has one closing event, at which these two readers search the disk for a file.
	unclosed := func(path string) string {
		lines := slices.Collect(strings.Lines(recording(path)))
		return strings.Join(lines[:len(lines)-1], "")
	}
	var calls string
	for line := range strings.Lines(recording("claude/usage_limit_midrun")) {
		if strings.Contains(line, `"msg_0"`) || strings.Contains(line, `"toolu_0"`) {
			calls += line
		}
	}
	calls += strings.ReplaceAll(calls, "msg_0", "msg_1")
	start, end := toolResult(strings.Repeat(sourceLine, 8000/len(sourceLine)))
	for _, c := range []struct{ name, harness, round string }{
		{"claude", "claude", calls + start + end},
		{"claude-short-lines", "claude", calls},
		{"codex", "codex", unclosed("codex/tool")},
		{"gemini", "gemini", unclosed("gemini/tool")},
		{"pi", "pi", recording("pi/tool")},
		{"opencode", "opencode", recording("opencode/tool")},
	} {
		b.Run(c.name, func(b *testing.B) {
			block := strings.Repeat(c.round, 1+(32<<10)/len(c.round))
			measure(b, c.harness, "", block, 200e6/len(block), saying(c.harness, "Done.").stdout)
		})
	}
}

// BenchmarkLongLine reads one tool result of 20 MB.
func BenchmarkLongLine(b *testing.B) {
	start, end := toolResult("")
	block := strings.Repeat(sourceLine, (32<<10)/len(sourceLine))
	measure(b, "claude", start, block, 20e6/len(block), end+saying("claude", "Done.").stdout)
}

// measure reports on the whole test process, so peak memory is an upper bound.
func measure(b *testing.B, harness, start, block string, blocks int, end string) {
	l, _ := newLaunch(b)
	l.Observer = nil
	l.Run = func(_ context.Context, c proc.Cmd) (proc.Result, error) {
		_, _ = c.Stdout.Write([]byte(start))
		for piece, n := []byte(block), 0; n < blocks; n++ {
			_, _ = c.Stdout.Write(piece)
		}
		_, err := c.Stdout.Write([]byte(end))
		return proc.Result{}, err
	}
	a := named(b, harness, l, time.Now())
	before, _ := resources()
	for b.Loop() {
		l.Scratch = b.TempDir()
		if r := a.Run(b.Context(), l); r.Outcome != event.OK {
			b.Fatalf("got %+v", r)
		}
	}
	after, peak := resources()
	b.ReportMetric(float64(b.N*blocks*len(block))/1e6/(after-before).Seconds(), "MB/CPU-s")
	b.ReportMetric(peak/1e6, "peak-MB")
}

func resources() (cpu time.Duration, peakBytes float64) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	peakBytes = float64(usage.Maxrss)
	// Linux carries that figure over from the process that started this one.
	if status, err := os.ReadFile("/proc/self/status"); err == nil {
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		peakBytes = 1024 * number(strings.Fields(rest)[0])
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), peakBytes
}
