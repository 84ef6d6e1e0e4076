// Package console is the one way by which the command speaks: to a terminal, to a
// log, or in JSON lines to a bot. Names and messages come from users and peers, so
// all text is made harmless here.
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
	results   io.Writer
	messages  io.Writer
	shown     []string // the progress that is on the screen
	loggedKey string
	loggedAt  time.Time
}

// New returns a console that writes results to one stream and messages to another.
func New(results, messages io.Writer, json bool) *Console {
	file, isFile := messages.(*os.File)
	live := !json && isFile && IsTerminal(file) && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	return &Console{json: json, live: live, results: results, messages: messages}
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

// Result writes what a command was asked for: the lines, or the value as JSON.
func (c *Console) Result(value any, lines ...string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.write(c.results, value, lines...); err != nil {
		return fmt.Errorf("cannot print the result: %w", err)
	}
	return nil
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
	_ = c.write(to, event{time.Now(), kind, strings.Join(lines, "\n"), detail}, lines...)
}

// Progress replaces the lines at the foot of a terminal. A log gets them when key
// changes, and now and then.
func (c *Console) Progress(key string, detail any, lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live {
		text := c.erase()
		c.shown = lines
		_, _ = io.WriteString(c.messages, text+c.draw())
		return
	}
	since := time.Since(c.loggedAt)
	if len(lines) > 0 && (since >= logRepeat || since >= logGap && key != c.loggedKey) {
		c.loggedKey, c.loggedAt = key, time.Now()
		c.event("progress", detail, lines...)
	}
}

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
				show()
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
	_ = c.write(c.messages, map[string]any{"error": message, "status": status}, "delaycast: "+message)
}

// write puts lines above the progress.
func (c *Console) write(to io.Writer, value any, lines ...string) error {
	var text string
	if c.json {
		var err error
		if text, err = jsonLine(value); err != nil {
			return err
		}
	} else {
		for _, line := range lines {
			text += clean(line) + "\n"
		}
	}
	if len(c.shown) > 0 {
		_, _ = io.WriteString(c.messages, c.erase())
		defer func() { _, _ = io.WriteString(c.messages, c.draw()) }()
	}
	_, err := io.WriteString(to, text)
	return err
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
