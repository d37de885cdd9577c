package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// A Service is the file that has the system start the daemon, and the commands that enable it.
type Service struct {
	Path    string
	Enable  []string
	content string
}

// Install writes the service file for an operating system, as runtime.GOOS names it. It enables nothing.
func Install(o Options, goos string, env proc.Env) (Service, error) {
	user := env.Get("HOME")
	if user == "" {
		return Service{}, errors.New("set HOME, to say whose service this is")
	}
	if strings.ContainsFunc(o.Self+string(o.Home), unicode.IsControl) {
		return Service{}, errors.New("a service file cannot hold a path with control characters; move furrow or FURROW_HOME")
	}
	s := launchdAgent(o, user)
	if goos != "darwin" {
		if strings.ContainsAny(o.Self, `"'\$`) {
			return Service{}, fmt.Errorf(`systemd cannot start a program with a quote, \ or $ in its path; move %s`, text.Quote(o.Self))
		}
		s = systemdUnit(o, cmp.Or(env.Get("XDG_CONFIG_HOME"), filepath.Join(user, ".config")))
	}
	if err := errors.Join(makeDirs(o.Home), os.MkdirAll(filepath.Dir(s.Path), 0o755)); err != nil {
		return s, err
	}
	return s, disk.Replace(s.Path, []byte(s.content), 0o644)
}

func systemdUnit(o Options, config string) Service {
	quote := func(s string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(s) + `"`
	}
	return Service{
		Path: filepath.Join(config, "systemd", "user", "furrow.service"),
		Enable: []string{
			"systemctl --user daemon-reload",
			"systemctl --user enable --now furrow.service",
			"loginctl enable-linger   # so that it runs from boot, and after you log out",
		},
		content: fmt.Sprintf(`[Unit]
Description=furrow: starts, schedules and restarts runs

[Service]
ExecStart=%s daemon --jobs %d
Environment=%s
Restart=on-failure
RestartSec=10
# Runs outlive the daemon, and it outlives a step that runs out of memory.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`, quote(o.Self), o.Jobs, quote("FURROW_HOME="+string(o.Home))),
	}
}

func launchdAgent(o Options, user string) Service {
	file := filepath.Join(user, "Library", "LaunchAgents", "furrow.daemon.plist")
	return Service{
		Path:   file,
		Enable: []string{"launchctl bootstrap gui/" + strconv.Itoa(os.Getuid()) + " " + text.Quote(file)},
		content: fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>furrow.daemon</string>
  <key>ProgramArguments</key>
  <array><string>%s</string><string>daemon</string><string>--jobs</string><string>%d</string></array>
  <key>EnvironmentVariables</key>
  <dict><key>FURROW_HOME</key><string>%s</string></dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>StandardOutPath</key><string>%s</string>
  <key>StandardErrorPath</key><string>%[4]s</string>
</dict>
</plist>
`, html.EscapeString(o.Self), o.Jobs, html.EscapeString(string(o.Home)), html.EscapeString(path(o.Home, "log"))),
	}
}
