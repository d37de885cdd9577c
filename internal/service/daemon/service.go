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
	"github.com/furrow/furrow/internal/record/home"
)

// A Service is the file that has the system start the daemon or a worker, and the commands that enable it.
type Service struct {
	Path    string
	Enable  []string
	content string
}

// A program is what a service runs.
type program struct {
	name, description string
	self              string
	args              []string // plain words
	env               proc.Env
	log               string
	systemd           string // further lines for its [Service]
}

// Install writes the daemon's service file for an operating system, as runtime.GOOS names it. It enables nothing.
func Install(o Options, goos string, env proc.Env) (Service, error) {
	p := program{
		name: "daemon", description: "starts, schedules and restarts runs", self: o.Self, args: []string{"daemon", "--jobs", strconv.Itoa(o.Jobs)},
		env: proc.Env{"FURROW_HOME=" + string(o.Home)}, log: path(o.Home, "log"),
		systemd: "# Runs outlive the daemon, and it outlives a step that runs out of memory.\nKillMode=process\n",
	}
	if o.Listen != "" {
		p.args = append(p.args, "--listen", o.Listen)
	}
	if err := makeDirs(o.Home); err != nil {
		return Service{}, err
	}
	return p.install(goos, env)
}

// InstallWorker is Install for a worker. That needs the person's PATH, to find its harness and its tools.
func InstallWorker(h home.Home, self, goos string, env proc.Env) (Service, error) {
	return program{
		name: "worker", description: "runs generations for a pilot", self: self, args: []string{"worker", "join"},
		env: proc.Env{"FURROW_HOME=" + string(h), "PATH=" + env.Get("PATH")}, log: h.Path("worker", "log"),
		systemd: "# It ends its own commands, and stays down once it is revoked.\nKillMode=mixed\nRestartPreventExitStatus=2\n",
	}.install(goos, env)
}

func (p program) install(goos string, env proc.Env) (Service, error) {
	user := env.Get("HOME")
	if user == "" {
		return Service{}, errors.New("set HOME, to say whose service this is")
	}
	if strings.ContainsFunc(p.self+strings.Join(p.env, ""), unicode.IsControl) {
		return Service{}, errors.New("a service file cannot hold a path with control characters; move furrow or FURROW_HOME")
	}
	s := p.launchdAgent(user)
	if goos != "darwin" {
		if strings.ContainsAny(p.self, `"'\$`) {
			return Service{}, fmt.Errorf(`systemd cannot start a program with a quote, \ or $ in its path; move %s`, text.Quote(p.self))
		}
		s = p.systemdUnit(cmp.Or(env.Get("XDG_CONFIG_HOME"), filepath.Join(user, ".config")))
	}
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
		return s, err
	}
	return s, disk.Replace(s.Path, []byte(s.content), 0o644)
}

func (p program) systemdUnit(config string) Service {
	quote := func(s string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(s) + `"`
	}
	unit, environment := strings.TrimSuffix("furrow-"+p.name, "-daemon")+".service", ""
	for _, entry := range p.env {
		environment += "Environment=" + quote(entry) + "\n"
	}
	return Service{
		Path: filepath.Join(config, "systemd", "user", unit),
		Enable: []string{
			"systemctl --user daemon-reload",
			"systemctl --user enable --now " + unit,
			"loginctl enable-linger   # so that it runs from boot, and after you log out",
		},
		content: fmt.Sprintf(`[Unit]
Description=furrow: %s

[Service]
ExecStart=%s %s
%sRestart=on-failure
RestartSec=10
%sOOMPolicy=continue

[Install]
WantedBy=default.target
`, p.description, quote(p.self), strings.Join(p.args, " "), environment, p.systemd),
	}
}

func (p program) launchdAgent(user string) Service {
	file := filepath.Join(user, "Library", "LaunchAgents", "furrow."+p.name+".plist")
	var arguments, environment string
	for _, word := range append([]string{p.self}, p.args...) {
		arguments += "<string>" + html.EscapeString(word) + "</string>"
	}
	for _, entry := range p.env {
		name, value, _ := strings.Cut(entry, "=")
		environment += "<key>" + name + "</key><string>" + html.EscapeString(value) + "</string>"
	}
	return Service{
		Path:   file,
		Enable: []string{"launchctl bootstrap gui/" + strconv.Itoa(os.Getuid()) + " " + text.Quote(file)},
		content: fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>furrow.%s</string>
  <key>ProgramArguments</key>
  <array>%s</array>
  <key>EnvironmentVariables</key>
  <dict>%s</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>StandardOutPath</key><string>%s</string>
  <key>StandardErrorPath</key><string>%[4]s</string>
</dict>
</plist>
`, p.name, arguments, environment, html.EscapeString(p.log)),
	}
}
