package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var namespaces = flag.Bool("namespaces", false, "give each worker a network namespace of its own; see scripts/machines.sh")

// A cluster is a pilot, which is the world, and its workers. They share nothing but $OUT and the scripted agent.
type cluster struct {
	*world
	listen  string
	hub     *process
	workers []*machine
}

// A machine is a worker's world. Its commands find its name in $MACHINE.
type machine struct {
	*world
	name    string
	process *process
	link    link
}

// A link is the way from a worker to the hub.
type link interface {
	address() string // at which the worker reaches the hub
	enter() []string // goes before the worker's command line
	cut(down bool)
	bytes() int64 // that have crossed it
}

func newCluster(t testing.TB) *cluster {
	c := &cluster{world: newWorld(t), listen: "127.0.0.1:0"}
	if c.env = append(c.env, "MACHINE=pilot"); *namespaces {
		c.listen = "0.0.0.0:0"
	}
	c.startHub()
	return c
}

// startHub starts the daemon, on the port that it had if it has run before.
func (c *cluster) startHub() {
	c.t.Helper()
	c.hub = c.start("daemon", "--listen", c.listen)
	c.hub.says("daemon started")
	_, rest, _ := strings.Cut(c.hub.output(), "listening for workers on ")
	c.listen, _, _ = strings.Cut(rest, "\n")
}

func (c *cluster) newMachine(name string) *machine {
	m := &machine{world: newWorld(c.t), name: name}
	m.out, m.env = c.out, append(m.env, "OUT="+c.out, "MACHINE="+name)
	if *namespaces {
		m.link = newCable(c)
	} else {
		m.link = newRelay(c)
	}
	return m
}

// invite returns a token.
func (c *cluster) invite(m *machine, flags ...string) string {
	c.t.Helper()
	p := c.start(append([]string{"worker", "invite", m.name, "--address", m.link.address()}, flags...)...)
	p.exits(0)
	return strings.TrimSpace(p.stdout.String())
}

// add has a new machine join. env is for its worker.
func (c *cluster) add(name string, places int, grace string, env ...string) *machine {
	c.t.Helper()
	m := c.newMachine(name)
	m.env = append(m.env, env...)
	m.join(c.invite(m, "--grace", grace), "--places", fmt.Sprint(places)).says("is connected")
	c.workers = append(c.workers, m)
	return m
}

func (m *machine) join(args ...string) *process {
	argv := slices.Concat(m.link.enter(), []string{furrowBin, "worker", "join"}, args)
	p := &process{w: m.world, cmd: m.command(argv[0], argv[1:]...)}
	p.launch()
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Logf("worker %s:\n%s", m.name, p.output())
		}
	})
	m.process = p
	return p
}

// A relay passes a worker's connections on, on loopback. Cut, it leaves them hanging, as a dead link does.
type relay struct {
	listener net.Listener
	open     sync.RWMutex // locked while it is cut
	crossed  atomic.Int64
	down     bool
}

func newRelay(c *cluster) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	r, hub := &relay{listener: listener}, c.listen
	c.t.Cleanup(func() { _ = listener.Close(); r.cut(false) })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", hub); err == nil {
				go r.pass(near, far)
				go r.pass(far, near)
			} else {
				_ = near.Close()
			}
		}
	}()
	return r
}

func (r *relay) pass(from, to net.Conn) {
	_, _ = io.Copy(relayed{r, to}, from)
	_, _ = from.Close(), to.Close()
}

type relayed struct {
	relay *relay
	to    io.Writer
}

func (w relayed) Write(p []byte) (int, error) {
	w.relay.open.RLock()
	w.relay.crossed.Add(int64(len(p)))
	w.relay.open.RUnlock()
	return w.to.Write(p)
}

func (r *relay) address() string { return r.listener.Addr().String() }
func (*relay) enter() []string   { return nil }
func (r *relay) bytes() int64    { return r.crossed.Load() }

func (r *relay) cut(down bool) {
	if down && !r.down {
		r.open.Lock()
	} else if !down && r.down {
		r.open.Unlock()
	}
	r.down = down
}

// A cable joins the test's own network namespace to a new one for a worker.
type cable struct {
	*cluster
	number int64
	holder int // a process in that namespace
}

var cables atomic.Int64

func newCable(c *cluster) *cable {
	if os.Getenv("FURROW_TEST_ISOLATED") == "" {
		c.t.Fatal("-namespaces changes the network, so it needs a namespace of its own: use scripts/machines.sh")
	}
	holder := exec.Command("unshare", "--net", "sh", "-c", "echo; exec cat")
	_, err1 := holder.StdinPipe()
	ready, err2 := holder.StdoutPipe()
	c.must(errors.Join(err1, err2, holder.Start()))
	c.t.Cleanup(func() { _, _ = holder.Process.Kill(), holder.Wait() })
	_, err := ready.Read(make([]byte, 1))
	c.must(err)
	k := &cable{c, cables.Add(1), holder.Process.Pid}
	k.ip(`ip link add w%[1]d type veth peer name eth0 netns %[2]d; ip address add 10.9.%[1]d.1/24 dev w%[1]d; ip link set w%[1]d up
nsenter -t %[2]d -n sh -ec 'ip address add 10.9.%[1]d.2/24 dev eth0; ip link set eth0 up; ip link set lo up'`, k.number, k.holder)
	return k
}

func (k *cable) ip(script string, args ...any) {
	if out, err := exec.Command("sh", "-ec", fmt.Sprintf(script, args...)).CombinedOutput(); err != nil {
		k.t.Fatalf("%v\n%s", err, out)
	}
}

func (k *cable) address() string {
	_, port, _ := net.SplitHostPort(k.listen)
	return fmt.Sprintf("10.9.%d.1:%s", k.number, port)
}

func (k *cable) enter() []string { return []string{"nsenter", "-t", fmt.Sprint(k.holder), "-n"} }
func (*cable) bytes() int64      { return 0 }

func (k *cable) cut(down bool) {
	k.ip("ip link set w%d %s", k.number, map[bool]string{true: "down", false: "up"}[down])
}
