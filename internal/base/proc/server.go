package proc

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
)

const serverRole = "__server"

// A Server runs short commands, one after another, in a sandbox that stays up between them: to start one
// takes many times longer than a git command does. Only one goroutine may use it.
type Server struct {
	self, tag string

	wrap     []string
	key      string
	requests *os.File // nil while no sandbox is up
	encoder  *gob.Encoder
	decoder  *gob.Decoder
	ended    chan struct{}
}

type serverRequest struct {
	Argv  []string
	Dir   string
	Env   Env
	Stdin []byte
}

type serverReply struct {
	Exit           int
	Stdout, Stderr []byte
	Error          string // if the command could not be started
}

// NewServer returns a server that has no sandbox yet. self is this program, as the sandbox can see it.
func NewServer(self, tag string) *Server { return &Server{self: self, tag: tag} }

// Run is the package's Run for a command with a Wrap, no time-out, and output that fits in memory. The
// sandbox is started afresh if Wrap or key differs from the last command's.
func (s *Server) Run(c Cmd, key string) (Result, error) {
	if s.requests != nil && (!slices.Equal(c.Wrap, s.wrap) || key != s.key || s.hasEnded()) {
		s.Close()
	}
	request := serverRequest{Argv: c.Argv, Dir: c.Dir, Env: c.Env.withTag(s.tag)}
	var err error
	if c.Stdin != nil {
		request.Stdin, err = io.ReadAll(c.Stdin)
	}
	if err == nil && s.requests == nil {
		err = s.start(c.Wrap, key)
	}
	if err != nil {
		return Result{}, err
	}
	var reply serverReply
	if s.encoder.Encode(request) != nil || s.decoder.Decode(&reply) != nil {
		s.Close()
		return Result{Exit: 128 + int(syscall.SIGKILL), Ending: Lost}, nil
	}
	if reply.Error != "" {
		return Result{}, errors.New(reply.Error)
	}
	_, err1 := c.Stdout.Write(reply.Stdout)
	_, err2 := c.Stderr.Write(reply.Stderr)
	return Result{Exit: reply.Exit}, errors.Join(err1, err2)
}

func (s *Server) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *Server) start(wrap []string, key string) error {
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return errors.Join(err, theirRequests.Close(), requests.Close())
	}
	ended := make(chan struct{})
	go func() {
		// However it ends, the next request finds that out.
		_, _ = Run(context.Background(), Cmd{Argv: []string{s.self, serverRole}, Dir: "/", Stdin: theirRequests, Stdout: theirReplies, Tag: s.tag, Wrap: wrap})
		_, _, _ = theirRequests.Close(), theirReplies.Close(), replies.Close()
		close(ended)
	}()
	s.wrap, s.key, s.requests, s.encoder, s.decoder, s.ended = wrap, key, requests, gob.NewEncoder(requests), gob.NewDecoder(replies), ended
	return nil
}

// Close ends the sandbox, if one is up. The server can be used again.
func (s *Server) Close() {
	if s.requests != nil {
		_ = s.requests.Close() // which is the server's signal to exit
		<-s.ended
		s.requests = nil
	}
}

// The server takes over in init for the same reasons as the shim.
func init() {
	if len(os.Args) == 2 && os.Args[1] == serverRole {
		serve()
		syscall.Exit(0)
	}
}

func serve() {
	adoptOrphans(nil)
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var request serverRequest
		if in.Decode(&request) != nil {
			return
		}
		var stdout, stderr bytes.Buffer
		c := Cmd{Argv: request.Argv, Dir: request.Dir, Env: request.Env, Stdin: bytes.NewReader(request.Stdin), Stdout: &stdout, Stderr: &stderr}
		cmd := command(c, c.Argv) // whose WaitDelay bounds the wait for a pipe that a stray process holds
		var reply serverReply
		if err := cmd.Start(); err != nil {
			reply.Error = c.cannotStart(err).Error()
		} else {
			_ = cmd.Wait() // the exit status is read below
			reply.Exit, reply.Stdout, reply.Stderr = exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)), stdout.Bytes(), stderr.Bytes()
		}
		endStrays()
		if out.Encode(reply) != nil {
			return
		}
	}
}

// endStrays kills what a command has left behind, which has fallen to the server.
func endStrays() {
	for {
		switch pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.ECHILD):
			return
		case pid == 0:
			signalAll(descendants(os.Getpid(), ""), syscall.SIGKILL)
			_, _ = syscall.Wait4(-1, nil, 0, nil)
		}
	}
}
