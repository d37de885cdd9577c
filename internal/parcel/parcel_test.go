package parcel

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

func TestLinksThatAreAdmittedNeverLeadOut(t *testing.T) {
	random, names, followed := rand.New(rand.NewPCG(1, 2)), []string{"..", "..", ".", "d", "l0", "l1", "l2"}, 0
	for range 100 {
		root := disk.RealPath(t.TempDir())
		if err := os.MkdirAll(filepath.Join(root, "d", "d"), 0o700); err != nil {
			t.Fatal(err)
		}
		var links []string
		for i := range 12 {
			name, target := fmt.Sprint(strings.Repeat("d/", random.IntN(3)), "l", i%3), make([]string, 1+random.IntN(3))
			for i := range target {
				target[i] = names[random.IntN(len(names))]
			}
			if to := strings.Join(target, "/"); linkStaysInside("files/"+name, to) && os.Symlink(to, filepath.Join(root, name)) == nil {
				links = append(links, name)
			}
		}
		for _, name := range links {
			end, err := filepath.EvalSymlinks(filepath.Join(root, name))
			if _, inside := disk.Inside(root, end); err == nil && !inside {
				t.Fatalf("%s leads to %s", name, end)
			} else if err == nil {
				followed++
			}
		}
	}
	if followed < 100 {
		t.Fatalf("only %d links led anywhere", followed)
	}
}

func TestASecretIsFoundWhereverTheBufferEnds(t *testing.T) {
	var s sieve
	s.add("KEY", "0123456789")
	for at := range 100 {
		padding := strings.Repeat(".", at)
		found, err := s.find(strings.NewReader(padding+"0123456789"+padding), make([]byte, 32))
		absent, _ := s.find(strings.NewReader(padding+"01234.6789"), make([]byte, 32))
		if err != nil || !slices.Contains(found, "KEY") || absent != nil {
			t.Fatalf("at %d: %v, %v, %v", at, found, absent, err)
		}
	}
}

func TestWhatIsTakenForASecret(t *testing.T) {
	file := filepath.Join(t.TempDir(), "keys")
	if err := os.WriteFile(file, []byte("\ufeffMODE=production\r\nSTRIPE=sk_4eC39HqLyjWDarjtT1\r\nHOOK=https://h/in-the-file\r\nA_TOKEN=overridden\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var s sieve
	s.learnSettings(configs.Config{Notify: configs.Notify{URLs: []string{"$HOOK", "https://h/written-out"}, Telegram: configs.Telegram{Token: "123:telegram"}}})
	s.learnText(`command = "MY_API_KEY='inline-key' DEPTH=1234567 agent -H 'Authorization: Bearer bearer-key' https://me:url-password@h"`)
	if err := s.learnEnvFile(file, proc.Env{"A_TOKEN=quoted\"<value", "DB=postgres://me:db-password@h", "PIN_TOKEN=123456"}); err != nil {
		t.Fatal(err)
	}
	const (
		text = "production sk_4eC39HqLyjWDarjtT1 https://h/in-the-file overridden https://h/written-out 123:telegram inline-key bearer-key url-password db-password"
		want = "production ${STRIPE} ${HOOK} ${A_TOKEN} ${NOTIFY_URL_1} ${TELEGRAM_TOKEN} ${MY_API_KEY} ${AUTH_TOKEN} ${URL_PASSWORD} ${DB_PASSWORD}"
	)
	if got := string(s.redact([]byte(text))); got != want {
		t.Errorf("got %s", got)
	}
	line := `{"overridden":123456,"snapshot":"abcdef123456abcdef","text":"a quoted\"\u003cvalue, 123456"}`
	if got := string(s.redactJSON([]byte(line))); got != `{"overridden":123456,"snapshot":"abcdef123456abcdef","text":"a ${A_TOKEN}, ${PIN_TOKEN}"}` {
		t.Errorf("got %s", got)
	}
}

func TestOnlyWholePathsMove(t *testing.T) {
	got := moves{{"/a/book", "/b"}}.inText("sh /a/book/x --in=/a/book /a/books /c/a/book '/a/book'")
	if got != "sh /b/x --in=/b /a/books /c/a/book '/b'" {
		t.Error(got)
	}
}
