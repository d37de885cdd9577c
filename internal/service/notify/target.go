package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
)

// patience is how long one try may take.
const patience = 30 * time.Second

// A target is the command or one of the URLs. A URL is often a secret, so neither name holds it.
type target struct {
	name string // for the person
	key  string // for the outbox
	post func(ctx context.Context, body []byte) error
}

// A refusal is a failure that trying again will not cure.
type refusal struct{ error }

// targets lists where a task's messages go. The command's own complaints go to stderr.
func targets(dir string, cfg configs.Notify, env proc.Env, stderr io.Writer) (all []target) {
	key := func(setting string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(setting))) }
	if cfg.Command != "" {
		all = append(all, target{"the [notify] command", key(cfg.Command), func(ctx context.Context, body []byte) error {
			return run(ctx, proc.Cmd{Argv: proc.Shell(cfg.Command), Dir: dir, Env: env, Stdin: bytes.NewReader(body), Stderr: stderr})
		}})
	}
	seen := map[string]bool{}
	for i, address := range cfg.URLs {
		if !seen[address] {
			all = append(all, target{fmt.Sprintf("[notify] URL %d", i+1), key(address), func(ctx context.Context, body []byte) error {
				return post(ctx, address, env, body)
			}})
		}
		seen[address] = true
	}
	return all
}

func (t target) send(ctx context.Context, m message) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body, err := json.Marshal(m)
	if err == nil {
		err = t.post(ctx, append(body, '\n'))
	}
	if err != nil && ctx.Err() != nil {
		err = errors.New("it took too long")
	}
	if err != nil {
		return fmt.Errorf("%s failed: %w", t.name, err)
	}
	return nil
}

func run(ctx context.Context, c proc.Cmd) error {
	result, err := proc.Run(ctx, c)
	if err == nil && !result.OK() {
		err = fmt.Errorf("it exited %d", result.Exit)
	}
	return err
}

func post(ctx context.Context, address string, env proc.Env, body []byte) error {
	var unset string
	address = os.Expand(address, func(name string) string {
		if env.Get(name) == "" {
			unset = name
		}
		return env.Get(name)
	})
	if unset != "" {
		return fmt.Errorf("$%s is not set; put it in the file that [sandbox] env_file names", unset)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return errors.New("it is not a valid http or https URL")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "furrow")
	req.Close = true // the next message may be days away
	// Following a redirect would turn the POST into a GET, and lose the message with a 200.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	if err != nil {
		return err
	}
	defer res.Body.Close()
	err = fmt.Errorf("%s answered %d %s", req.URL.Host, res.StatusCode, http.StatusText(res.StatusCode))
	switch code := res.StatusCode; {
	case code < 300:
		return nil
	case code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests:
		return err
	}
	return refusal{err}
}
