package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// In a log, progress is written when it changes in kind, but no oftener than
// logGap, and otherwise every logRepeat.
const (
	logGap    = time.Second
	logRepeat = 30 * time.Second
)

// A Console is safe for concurrent use.
type Console struct {
	json bool
	live bool // whether progress is rewritten in place

	mu        sync.Mutex
	results   stream
	messages  stream
	spools    []*spool
	shown     []string // the progress that is on the screen
	loggedKey string
	loggedAt  time.Time
}

// A stream is a writer and, if that must not be waited for, the spool before it.
type stream struct {
	to    io.Writer
	spool *spool
}

// New returns a console that writes results to one stream and messages to another,
// and waits for them.
func New(results, messages io.Writer, json bool) *Console {
	file, isFile := messages.(*os.File)
	live := !json && isFile && IsTerminal(file) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	return &Console{json: json, live: live, results: stream{to: results}, messages: stream{to: messages}}
}

// Open is [New] for streams that may go unread, such as a full pipe, or a window in
// which text is selected. Only [Console.Result] and [Console.Close] wait for a reader.
func Open(results, messages io.Writer, json bool) *Console {
	c := New(results, messages, json)
	c.messages.spool = newSpool(c.dropped)
	c.results.spool, c.spools = c.messages.spool, []*spool{c.messages.spool}
	if !samePlace(results, messages) { // where one spool keeps them in order
		c.results.spool = newSpool(c.dropped)
		c.spools = append(c.spools, c.results.spool)
	}
	return c
}

func samePlace(a, b io.Writer) bool {
	one, isFile := a.(*os.File)
	other, isToo := b.(*os.File)
	if !isFile || !isToo {
		return a == b
	}
	first, _ := one.Stat()
	second, _ := other.Stat()
	return IsTerminal(one) && IsTerminal(other) || os.SameFile(first, second)
}

// dropped words what stands in the place of messages that nobody read.
func (c *Console) dropped(count int) string {
	message := fmt.Sprintf("messages were dropped here, since nobody was reading: %d", count)
	text, _ := c.format(struct {
		event
		Level string `json:"level"`
	}{event{time.Now(), "dropped", message, map[string]int{"messages": count}}, "warn"}, "warning: "+message)
	return text
}

// Close waits until all has been written, for as long as somebody reads.
func (c *Console) Close() {
	var closing sync.WaitGroup
	for _, s := range c.spools {
		closing.Go(s.flush)
	}
	closing.Wait()
}

// IsTerminal says whether a person is likely to be looking at f.
func IsTerminal(f *os.File) bool {
	// File.Fd would put a pipe into blocking mode.
	raw, err := f.SyscallConn()
	is := false
	return err == nil && raw.Control(func(fd uintptr) { is = term.IsTerminal(int(fd)) }) == nil && is
}

// Attended says whether messages go to a person's terminal, and not to a log or a bot.
func (c *Console) Attended() bool { return c.live }

// Yield leaves the result stream to a game's bytes; results then go with the messages.
func (c *Console) Yield() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.results = c.messages
}

// Result writes what a command was asked for: the lines, or the value as JSON. It
// waits until they have been taken, and holds up no other call meanwhile.
func (c *Console) Result(value any, lines ...string) error {
	if err := <-c.post(value, lines); err != nil {
		return fmt.Errorf("cannot print the result: %w", err)
	}
	return nil
}

// Post is [Console.Result] for a command that has to go on. It is never dropped, so
// the caller bounds how much it posts.
func (c *Console) Post(value any, lines ...string) { c.post(value, lines) }

func (c *Console) post(value any, lines []string) <-chan error {
	c.mu.Lock()
	defer c.mu.Unlock()
	done := make(chan error, 1)
	c.write(c.results, done, value, lines...)
	return done
}

type event struct {
	Time    time.Time `json:"time"`
	Event   string    `json:"event"`
	Message string    `json:"message"`
	Detail  any       `json:"detail,omitempty"`
}

// Event reports a step of a command that takes time. To a person it is a message,
// and to a bot a result. A reader that has gone does not stop the command.
func (c *Console) Event(kind string, detail any, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.event(kind, detail, fmt.Sprintf(format, args...))
}

func (c *Console) event(kind string, detail any, lines ...string) {
	to := c.messages
	if c.json {
		to = c.results
	}
	c.write(to, nil, event{time.Now(), kind, strings.Join(lines, "\n"), detail}, lines...)
}

// Progress replaces the lines at the foot of a terminal. A log gets them when key
// changes, and now and then.
func (c *Console) Progress(key string, detail any, lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live {
		if len(lines) > 0 && c.messages.spool != nil && c.messages.spool.busy() {
			return // it would be stale by the time it was seen
		}
		text := c.erase()
		c.shown = lines
		c.messages.send(text+c.draw(), nil)
		return
	}
	since := time.Since(c.loggedAt)
	if len(lines) > 0 && (since >= logRepeat || since >= logGap && key != c.loggedKey) {
		c.loggedKey, c.loggedAt = key, time.Now()
		c.event("progress", detail, lines...)
	}
}

// restPerShow lets a large host spend little of its time on saying how it is.
const restPerShow = 500

// Follow calls show, which is to call [Console.Progress], until stop is called.
// That also takes the progress off the screen.
func (c *Console) Follow(every time.Duration, show func()) (stop func()) {
	if !c.live {
		every = max(every, logGap/2)
	}
	done := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				began := time.Now()
				show()
				ticker.Reset(min(max(every, restPerShow*time.Since(began)), 5*every))
			case <-done:
				c.Progress("", nil)
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		following.Wait()
	})
}

// Fail writes the error with which the command ends.
func (c *Console) Fail(message string, status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write(c.messages, nil, map[string]any{"error": message, "status": status}, "delaycast: "+message)
}

// write puts lines above the progress. With done, they are never dropped, and it is
// told how the writing went.
func (c *Console) write(to stream, done chan<- error, value any, lines ...string) {
	text, err := c.format(value, lines...)
	switch {
	case err != nil:
		letter{done: done}.finish(err)
	case len(c.shown) == 0:
		to.send(text, done)
	case to == c.messages:
		to.send(c.erase()+text+c.draw(), done)
	default:
		c.messages.send(c.erase(), nil)
		to.send(text, done)
		c.messages.send(c.draw(), nil)
	}
}

func (c *Console) format(value any, lines ...string) (string, error) {
	if c.json {
		return jsonLine(value)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(clean(line) + "\n")
	}
	return text.String(), nil
}

func (s stream) send(text string, done chan<- error) {
	l := letter{s.to, text, done}
	if s.spool != nil {
		s.spool.add(l)
		return
	}
	_, err := io.WriteString(s.to, text)
	l.finish(err)
}

// draw turns wrapping off, so that each line takes one row whatever the width of
// the window or of its characters, and erase can count them.
func (c *Console) draw() string {
	if len(c.shown) == 0 {
		return ""
	}
	rows := make([]string, len(c.shown))
	for i, line := range c.shown {
		rows[i] = clean(line)
	}
	return "\x1b[?7l" + strings.Join(rows, "\n") + "\x1b[?7h"
}

func (c *Console) erase() string {
	if len(c.shown) == 0 {
		return ""
	}
	return "\r\x1b[K" + strings.Repeat("\x1b[A\x1b[K", len(c.shown)-1)
}
