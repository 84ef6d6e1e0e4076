package stage

import (
	"context"
	"sync"

	"github.com/delaycast/delaycast/node"
)

// A Screen is one of the rounds that a spectator watches at once.
type Screen struct {
	Pick node.Pick
	Play func(node.Record)
	// Fail is told why the round cannot be read to its end, unless the site was stopped.
	Fail func(error)
}

// Show starts one spectator on the site for all the screens, in the background.
func (s *Site) Show(screens []Screen) {
	ctx, cancel := context.WithCancel(context.Background())
	var spectator *node.Spectator
	var showing sync.WaitGroup
	showing.Go(func() {
		var joinErr error
		spectator, joinErr = node.NewSpectator(ctx, s.ticket(s.stage.Ticket), s.Config)
		for _, screen := range screens {
			showing.Go(func() {
				err := joinErr
				if err == nil {
					err = screen.show(ctx, spectator)
				}
				if err != nil && ctx.Err() == nil {
					screen.Fail(err)
				}
			})
		}
	})
	s.Own(func() error {
		cancel()
		if showing.Wait(); spectator == nil {
			return nil
		}
		return spectator.Close()
	})
}

func (s Screen) show(ctx context.Context, spectator *node.Spectator) error {
	viewer, err := spectator.Watch(ctx, s.Pick)
	if err != nil {
		return err
	}
	return read(viewer, s.Play)
}
