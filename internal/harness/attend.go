package harness

import (
	"sync"
	"time"
)

// attend starts to pass on messages, to poll, and to watch for a stall.
func (s *session) attend() (stop func()) {
	s.lastSign = time.Now()
	var messages <-chan Message
	if s.mail != nil {
		messages = s.launch.Messages
	}
	done := make(chan struct{})
	var attending sync.WaitGroup
	attending.Go(func() {
		ticker := time.NewTicker(pollEvery)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				s.poll()
				s.checkIdle(done)
			case message, open := <-messages:
				if open {
					s.forward(message)
				} else {
					messages = nil
				}
			}
		}
	})
	return func() {
		close(done)
		attending.Wait()
		s.poll()
	}
}

func (s *session) poll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p, ok := s.reader.(poller); ok {
		p.poll()
	}
	if !s.stuckSince.IsZero() && s.harness.now().Sub(s.stuckSince) >= patience {
		s.interrupt(s.trouble)
	}
	s.checkLinger()
	for name, id := range s.posted {
		if s.mail.Taken(name) {
			delete(s.posted, name)
			s.launch.Observer.Delivered(id)
		}
	}
}

func (s *session) forward(message Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name, ok := s.post("A message from the person who set this task. Follow it from now on:\n\n" + message.Text); ok {
		s.posted[name] = message.ID
	}
}

func (s *session) post(message string) (name string, ok bool) {
	name, err := s.mail.Post(message)
	if err != nil {
		s.note("cannot pass a message to the agent: " + err.Error())
	}
	return name, err == nil
}
