package stage

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/node"
)

// A Watcher is a spectator that reads one round as fast as it may, and stays until
// its site is stopped.
type Watcher struct {
	Timeline
	Site *Site
	// Done is closed when the round has been read. Err is then nil if it was whole.
	Done chan struct{}
	Err  error
	// Spectator and Viewer are set once the host has answered.
	Spectator atomic.Pointer[node.Spectator]
	Viewer    atomic.Pointer[node.Viewer]
}

// Watch starts a spectator on the site, in the background.
func (s *Site) Watch(pick node.Pick) *Watcher { return s.WatchWith(pick, nil) }

// WatchWith is [Site.Watch] for an audience too large to keep its bytes: unless
// play is nil, each record goes to it, and the timeline stays empty.
func (s *Site) WatchWith(pick node.Pick, play func(node.Record)) *Watcher {
	ctx, cancel := context.WithCancel(context.Background())
	w, ticket := &Watcher{Site: s, Done: make(chan struct{})}, s.ticket(s.stage.Ticket)
	if play == nil {
		play = func(r node.Record) { _, _ = w.Write(r.Data) } // a timeline never fails
	}
	go func() {
		defer close(w.Done)
		w.Err = w.watch(ctx, ticket, pick, play)
	}()
	s.Own(func() error {
		cancel()
		<-w.Done
		if spectator := w.Spectator.Load(); spectator != nil {
			return spectator.Close()
		}
		return nil
	})
	return w
}

func (w *Watcher) watch(ctx context.Context, ticket node.Ticket, pick node.Pick, play func(node.Record)) error {
	spectator, err := node.NewSpectator(ctx, ticket, w.Site.Config)
	if err != nil {
		return err
	}
	w.Spectator.Store(spectator)
	viewer, err := spectator.Watch(ctx, pick)
	if err != nil {
		return err
	}
	w.Viewer.Store(viewer)
	return read(viewer, play)
}

// read plays a round to its end.
func read(viewer *node.Viewer, play func(node.Record)) error {
	for {
		record, err := viewer.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		play(record)
	}
}

// Wait reports whether the round is read within d.
func (w *Watcher) Wait(d time.Duration) bool {
	select {
	case <-w.Done:
		return true
	default:
	}
	select {
	case <-w.Done:
		return true
	case <-time.After(d):
		return false
	}
}

// Audit checks the two things that must hold whatever went wrong: the output is a
// prefix of what the game wrote, and none of it came before the delay.
func (w *Watcher) Audit(game *Timeline, delay time.Duration) error {
	if got := w.Bytes(); !bytes.HasPrefix(game.Bytes(), got) {
		return fmt.Errorf("%s put out %d bytes that are no prefix of the %d recorded", w.Site.Name, len(got), len(game.Bytes()))
	}
	if lags := w.Lags(game); len(lags) > 0 && slices.Min(lags) < delay {
		return fmt.Errorf("%s had a byte after %v, on a delay of %v", w.Site.Name, slices.Min(lags), delay)
	}
	return nil
}

// NewSpectator starts one on the site that watches nothing yet.
func (s *Site) NewSpectator() (*node.Spectator, error) {
	spectator, err := node.NewSpectator(context.Background(), s.ticket(s.stage.Ticket), s.Config)
	if err == nil {
		s.Own(spectator.Close)
	}
	return spectator, err
}
