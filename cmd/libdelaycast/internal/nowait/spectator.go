package nowait

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
)

// A Spectator is a [node.Spectator].
type Spectator struct {
	node   *opening[*node.Spectator]
	log    *recentLog
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu sync.Mutex
	// version counts the lists that differ, and changed is closed when the newest is out of date.
	version uint64
	changed <-chan struct{}
}

// NewSpectator starts to join a match, from a ticket's text and a config in JSON.
func NewSpectator(ticket, config string) (*Spectator, error) {
	s := &Spectator{log: &recentLog{}}
	t, cfg, err := parse(ticket, config, s.log)
	if err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.node = openNode(func() (*node.Spectator, error) { return node.NewSpectator(s.ctx, t, cfg) })
	return s, nil
}

// Match starts a spectator of one match, on the same node.
func (s *Spectator) Match(name string) (*Spectator, error) {
	if err := s.Poll(); err != nil && err != ErrAgain {
		return nil, err
	}
	m := &Spectator{node: newOpening[*node.Spectator](), log: s.log}
	m.ctx, m.cancel = context.WithCancelCause(s.ctx)
	go func() {
		spectator, err := s.await(m.ctx)
		if err == nil {
			spectator, err = spectator.Match(m.ctx, name)
		}
		m.node.finish(spectator, err)
	}()
	return m, nil
}

// await returns the node once it is open, unless ctx ends first.
func (s *Spectator) await(ctx context.Context) (*node.Spectator, error) {
	select {
	case <-s.node.done:
		return s.node.wait()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// List returns what is on and its version, or [ErrAgain] if that is the one seen.
func (s *Spectator) List(seen uint64) (_ []node.MatchStatus, version uint64, _ error) {
	spectator, err := s.poll()
	if err = cmp.Or(context.Cause(s.ctx), err); err != nil {
		return nil, 0, err
	}
	s.mu.Lock()
	if s.changed == nil || task.IsClosed(s.changed) {
		s.version, s.changed = s.version+1, spectator.Changed()
	}
	version = s.version
	s.mu.Unlock()
	if version == seen {
		return nil, 0, ErrAgain
	}
	return spectator.Status().Matches, version, nil
}

// Watch starts a viewer. A pick that is wrong shows when the viewer is polled or read.
func (s *Spectator) Watch(pick node.Pick) (*Viewer, error) {
	if err := s.Poll(); err != nil && err != ErrAgain {
		return nil, err
	}
	v := &Viewer{spectator: s, round: newOpening[*node.Viewer](), pick: pick}
	v.ctx, v.cancel = context.WithCancelCause(s.ctx)
	go v.run()
	return v, nil
}

// Poll reports whether the spectator has joined its match, and whether its ticket still holds.
func (s *Spectator) Poll() error {
	_, err := s.poll()
	return err
}

func (s *Spectator) poll() (*node.Spectator, error) {
	spectator, err := s.node.poll()
	if err == nil {
		err = spectator.Withdrawn()
	}
	return spectator, err
}

// Status describes the spectator.
func (s *Spectator) Status() Status { return describe(s.Poll(), s.node, s.log) }

// Close stops the spectator and its viewers.
func (s *Spectator) Close() {
	s.cancel(errors.New("the spectator is closed: open another"))
	stopInBackground(func() {
		if spectator, err := s.node.wait(); err == nil {
			_ = spectator.Close() // nobody is left to tell
		}
	})
}
