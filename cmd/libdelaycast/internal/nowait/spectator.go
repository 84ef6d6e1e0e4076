package nowait

import (
	"context"
	"errors"

	"github.com/delaycast/delaycast/node"
)

// A Spectator is a [node.Spectator].
type Spectator struct {
	node   *opening[*node.Spectator]
	log    recentLog
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// NewSpectator starts to join a match, from a ticket's text and a config in JSON.
func NewSpectator(ticket, config string) (*Spectator, error) {
	s := &Spectator{}
	t, cfg, err := parse(ticket, config, &s.log)
	if err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.node = openNode(func() (*node.Spectator, error) { return node.NewSpectator(s.ctx, t, cfg) })
	return s, nil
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

// Poll reports whether the spectator has joined its match.
func (s *Spectator) Poll() error {
	_, err := s.node.poll()
	return err
}

// Status describes the spectator.
func (s *Spectator) Status() Status { return describe(s.Poll(), s.node, &s.log) }

// Close stops the spectator and its viewers.
func (s *Spectator) Close() {
	s.cancel(errors.New("the spectator is closed: open another"))
	stopInBackground(func() {
		if spectator, err := s.node.wait(); err == nil {
			_ = spectator.Close() // nobody is left to tell
		}
	})
}
