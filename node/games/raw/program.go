package raw

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	readSize = 64 << 10
	// drainTimeout is how long the pipe is waited on for what a program wrote before it exited.
	// Whatever comes later is from something that it started.
	drainTimeout = time.Second
	// maxLeft is the most that a pipe can hold.
	maxLeft = 1 << 20
	// idleTimeout is how long something that the program started may keep the pipe and write
	// nothing, before it is taken for a helper and not for the game.
	idleTimeout = 10 * time.Second
	// exitTimeout is the time that a game has to end on Ctrl-C, and again on SIGTERM.
	exitTimeout = 2 * time.Second
)

// An exitError is a program's bad end. Spectators are told it, so it holds no path.
type exitError struct{ state string }

func (f exitError) Error() string { return "the game failed (" + f.state + ")" }

// A Program is a game that has been started. Its standard output is a stream that ends
// well only if the game did.
type Program struct {
	process *os.Process
	chunks  chan []byte // closed when nobody holds the pipe
	exited  chan struct{}
	failure error // set before exited is closed

	// The rest belongs to Read.
	unread   []byte
	err      error
	wrote    bool
	launcher bool          // something else has written since the program exited
	waited   time.Duration // since then
	left     int           // bytes that have come since then
}

// Start runs cmd, whose standard output it takes.
func Start(cmd *exec.Cmd) (*Program, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout = w
	err = cmd.Start()
	if _ = w.Close(); err != nil {
		_ = r.Close()
		return nil, err
	}
	g := watch(r, cmd.Wait)
	g.process = cmd.Process
	return g, nil
}

// watch leaves its goroutines to die with the process, if the game outlasts that.
func watch(pipe io.ReadCloser, wait func() error) *Program {
	g := &Program{chunks: make(chan []byte), exited: make(chan struct{})}
	go func() {
		defer close(g.exited)
		if err := wait(); err != nil {
			g.failure = exitError{err.Error()}
		}
	}()
	go func() {
		defer close(g.chunks)
		defer func() { _ = pipe.Close() }()
		for buf := make([]byte, readSize); ; {
			n, err := pipe.Read(buf)
			if n > 0 {
				g.chunks <- append([]byte(nil), buf[:n]...)
			}
			if err != nil {
				return
			}
		}
	}()
	return g
}

// Read ends with [io.EOF] if the program exited with status 0, and otherwise with an error
// that [Failed] knows. If that was a launcher, it goes on for as long as the game has the pipe.
func (g *Program) Read(p []byte) (int, error) {
	if len(g.unread) == 0 && g.err == nil {
		if g.unread = g.next(); g.unread == nil {
			<-g.exited
			if g.err = g.failure; g.err == nil {
				g.err = io.EOF
			}
		}
	}
	n := copy(p, g.unread)
	g.unread, g.wrote = g.unread[n:], g.wrote || n > 0
	return n, g.err
}

// next returns nil at the end of the output.
func (g *Program) next() []byte {
	select {
	case chunk := <-g.chunks:
		return chunk
	case <-g.exited:
	}
	var giveUp <-chan time.Time
	switch {
	case g.failure != nil && g.left > maxLeft+readSize:
		return nil
	case g.failure != nil:
		giveUp = time.After(drainTimeout - g.waited)
	case g.wrote && !g.launcher:
		giveUp = time.After(idleTimeout)
	}
	began := time.Now()
	select {
	case chunk := <-g.chunks:
		g.waited, g.left = g.waited+time.Since(began), g.left+len(chunk)
		g.launcher = g.waited > drainTimeout
		return chunk
	case <-giveUp:
		return nil
	}
}

// Running reports whether the program has yet to exit.
func (g *Program) Running() bool {
	select {
	case <-g.exited:
		return false
	default:
		return true
	}
}

// Finish drops the rest of the output, so that the game can go on, and waits for the
// program to exit. If ctx ends, it asks the program to, but never forces it.
func (g *Program) Finish(ctx context.Context) error {
	go func() {
		for range g.chunks { //nolint:revive // the loop is the dropping
		}
	}()
	select {
	case <-g.exited:
		return nil
	case <-ctx.Done():
	}
	// A terminal's Ctrl-C has reached the game too, and on Windows nothing else can.
	if !g.exitsWithin(exitTimeout) && (g.process.Signal(syscall.SIGTERM) != nil || !g.exitsWithin(exitTimeout)) && g.Running() {
		return fmt.Errorf("the game is still running, as process %d", g.process.Pid)
	}
	return nil
}

func (g *Program) exitsWithin(d time.Duration) bool {
	select {
	case <-g.exited:
		return true
	case <-time.After(d):
		return false
	}
}

// Failed reports whether err is a [Program]'s bad end.
func Failed(err error) bool {
	_, is := errors.AsType[exitError](err)
	return is
}
