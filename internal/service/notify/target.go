package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/telegram"
)

// patience is how long one try may take.
const patience = 30 * time.Second

// A target is the command or one of the URLs. A URL is often a secret, so neither name holds it.
type target struct {
	name string // for the person
	key  string // for the outbox
	post func(context.Context, message) error
}

// A refusal is a failure that trying again will not cure.
type refusal struct{ error }

// targets lists where a task's messages go. The command's own complaints go to stderr.
func targets(task home.Task, cfg configs.Notify, env proc.Env, stderr io.Writer) (all []target) {
	key := func(setting string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(setting))) }
	if cfg.Command != "" {
		all = append(all, target{"the [notify] command", key(cfg.Command), func(ctx context.Context, m message) error {
			return run(ctx, proc.Cmd{Argv: proc.Shell(cfg.Command), Dir: commandDir(task, env), Env: env, Stdin: m.body(), Stderr: stderr})
		}})
	}
	seen := map[string]bool{}
	for i, address := range cfg.URLs {
		if !seen[address] {
			all = append(all, target{fmt.Sprintf("[notify] URL %d", i+1), key(address), func(ctx context.Context, m message) error {
				return post(ctx, address, env, m.body())
			}})
		}
		seen[address] = true
	}
	if cfg.Telegram.Token != "" {
		all = append(all, target{"Telegram", key(fmt.Sprint(cfg.Telegram)), func(ctx context.Context, m message) error {
			return sendToChat(ctx, task, cfg.Telegram, env, m)
		}})
	}
	return all
}

// commandDir is the task directory, unless that is gone, which may be the very news.
func commandDir(task home.Task, env proc.Env) string {
	for _, dir := range []string{task.Dir, env.Get("HOME")} {
		if _, err := os.Stat(dir + "/."); dir != "" && err == nil { // the dot fails unless it can be entered
			return dir
		}
	}
	return "/"
}

func (t target) send(ctx context.Context, m message) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := t.post(ctx, m)
	if err != nil && ctx.Err() != nil {
		err = errors.New("it took too long")
	}
	if err != nil {
		return fmt.Errorf("%s failed: %w", t.name, err)
	}
	return nil
}

// pauseAsked returns how long a target that has failed wants to be left alone.
func pauseAsked(err error) time.Duration {
	busy, _ := errors.AsType[telegram.Busy](err)
	return busy.For
}

func run(ctx context.Context, c proc.Cmd) error {
	result, err := proc.Run(ctx, c)
	if err == nil && !result.OK() {
		err = fmt.Errorf("it exited %d", result.Exit)
	}
	return err
}

// expand fills in the variables of a setting.
func expand(setting string, env proc.Env) (value string, err error) {
	value = os.Expand(setting, func(name string) string {
		if env.Get(name) == "" {
			err = fmt.Errorf("$%s is not set; put it in the file that [sandbox] env_file names", name)
		}
		return env.Get(name)
	})
	return value, err
}

// clientFor goes through the proxy that the run's environment names, env_file included. It keeps no
// connection, since the next message may be days away.
func clientFor(env proc.Env) *http.Client {
	either := func(name string) string { return cmp.Or(env.Get(name), env.Get(strings.ToLower(name))) }
	proxies := httpproxy.Config{
		HTTPProxy: cmp.Or(either("HTTP_PROXY"), either("ALL_PROXY")), HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")), NoProxy: either("NO_PROXY"),
	}
	return &http.Client{
		Transport: &http.Transport{DisableKeepAlives: true, Proxy: func(r *http.Request) (*url.URL, error) { return proxies.ProxyFunc()(r.URL) }},
		Timeout:   time.Minute,
		// Following a redirect would turn the POST into a GET, and lose the message with a 200.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func post(ctx context.Context, address string, env proc.Env, body io.Reader) error {
	address, err := expand(address, env)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, body)
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return errors.New("it is not a valid http or https URL")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "furrow")
	res, err := clientFor(env).Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	if err != nil {
		return err
	}
	defer res.Body.Close()
	err = fmt.Errorf("%s answered %d %s", req.URL.Host, res.StatusCode, http.StatusText(res.StatusCode))
	said, _ := io.ReadAll(io.LimitReader(res.Body, 4<<10))
	if why := text.Line(withoutAddress(string(said), req.URL), 300); why != "" {
		err = fmt.Errorf("%w: %s", err, why)
	}
	switch code := res.StatusCode; {
	case code < 300:
		return nil
	case code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests:
		return err
	}
	return refusal{err}
}

// withoutAddress masks the parts of a URL that may be secret, since a server may quote them.
func withoutAddress(said string, address *url.URL) string {
	for part := range strings.FieldsFuncSeq(address.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
		if len(part) >= 6 {
			said = strings.ReplaceAll(said, part, "***")
		}
	}
	return said
}
