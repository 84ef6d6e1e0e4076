package console

import (
	"io"
	"sync"
	"time"
)

const (
	// maxSpooled bytes of messages wait for a reader. Beyond that the oldest are dropped,
	// since the newest say how things stand.
	maxSpooled = 1 << 20
	// flushTimeout is how long a command that has ended waits for a reader who takes nothing.
	flushTimeout = 5 * time.Second
	// piece is how much is written at once, so that a slow reader can be told from none.
	piece = 4 << 10
)

// A letter is text for a writer. One with done is never dropped.
type letter struct {
	to   io.Writer
	text string
	done chan<- error
}

func (l letter) finish(err error) {
	if l.done != nil {
		l.done <- err
	}
}

// A spool writes letters in order, and never makes their sender wait.
type spool struct {
	notice func(dropped int) string
	moved  chan struct{} // has a token after each write, and after the last

	mu sync.Mutex
	// Letters that cannot be dropped move from queue to older when their turn for that comes.
	older, queue []letter
	size         int // of queue's letters that can be dropped
	dropped      int
	droppedFrom  io.Writer
	writing      bool // whether run is running
}

func newSpool(notice func(int) string) *spool {
	return &spool{notice: notice, moved: make(chan struct{}, 1)}
}

func (s *spool) add(l letter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.text == "" {
		l.finish(nil)
		return
	}
	if s.queue = append(s.queue, l); l.done == nil {
		s.size += len(l.text)
	}
	for s.size > maxSpooled && len(s.queue) > 1 {
		if oldest := s.shift(); oldest.done != nil {
			s.older = append(s.older, oldest)
		} else {
			s.dropped, s.droppedFrom = s.dropped+1, oldest.to
		}
	}
	if !s.writing {
		s.writing = true
		go s.run() // a write cannot be cancelled, so one that hangs ends with the process
	}
}

func (s *spool) shift() letter {
	l := s.queue[0]
	if s.queue[0], s.queue = (letter{}), s.queue[1:]; l.done == nil {
		s.size -= len(l.text)
	}
	return l
}

func (s *spool) next() (l letter, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(s.older) > 0:
		l, s.older = s.older[0], s.older[1:]
	case s.dropped > 0:
		l, s.dropped = letter{to: s.droppedFrom, text: s.notice(s.dropped)}, 0
	case len(s.queue) > 0:
		l = s.shift()
	default:
		s.writing = false
	}
	return l, s.writing
}

func (s *spool) run() {
	defer s.move()
	for l, ok := s.next(); ok; l, ok = s.next() {
		var err error
		for text := l.text; text != "" && err == nil; s.move() {
			n := min(len(text), piece)
			_, err = io.WriteString(l.to, text[:n])
			text = text[n:]
		}
		l.finish(err)
	}
}

func (s *spool) move() {
	select {
	case s.moved <- struct{}{}:
	default:
	}
}

func (s *spool) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writing
}

func (s *spool) flush() {
	for s.busy() {
		select {
		case <-s.moved:
		case <-time.After(flushTimeout):
			return
		}
	}
}
