// Package spring connects unmodified Spring and Recoil engines to delaycast.
package spring

import (
	"context"
	"errors"
	"io"

	"github.com/delaycast/delaycast/node/games"
)

// Bridge is the [games.Bridge] for Spring and Recoil.
type Bridge struct{}

var _ games.Bridge = Bridge{}

// Capture implements [games.Bridge].
func (Bridge) Capture(context.Context, games.CaptureConfig, games.Seat) error {
	return errors.ErrUnsupported
}

// Replay implements [games.Bridge].
func (Bridge) Replay(context.Context, io.Reader, float64, games.Seat) error {
	return errors.ErrUnsupported
}

// Serve implements [games.Bridge].
func (Bridge) Serve(context.Context, games.ServeConfig, games.Rounds) error {
	return errors.ErrUnsupported
}

// Export implements [games.Bridge].
func (Bridge) Export(io.Writer, games.Round) error { return errors.ErrUnsupported }
