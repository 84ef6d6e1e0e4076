// Package gametest has what the tests of every game share. Only tests may import it.
package gametest

import (
	"context"
	"errors"
	"io/fs"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// A Seat opens plays by their game id, and follows no file.
type Seat func(gameID []byte) (games.Play, error)

// Record calls s.
func (s Seat) Record(cfg node.PlayConfig) (games.Play, error) { return s(cfg.GameID) }

// Follow fails.
func (Seat) Follow(context.Context, string, node.FollowConfig) error { return errors.ErrUnsupported }

// Resume finds no play.
func (Seat) Resume(context.Context, node.PlayConfig, func(node.Record) error) (games.Play, error) {
	return nil, fs.ErrNotExist
}
