package games

import (
	"context"
	"maps"

	"github.com/delaycast/delaycast/node"
)

// A Seat is where a game is recorded.
type Seat interface {
	// Record opens a play. Plays with one game id are one round; the id may be empty.
	Record(node.PlayConfig) (Play, error)
	// Resume is [node.Player.Resume].
	Resume(ctx context.Context, cfg node.PlayConfig, read func(node.Record) error) (Play, error)
	// Follow is [node.Player.Follow].
	Follow(ctx context.Context, path string, cfg node.FollowConfig) error
}

// SeatOf returns the seat that a player records in. Each play gets the details, over any of the game's own.
func SeatOf(player *node.Player, details map[string]string) Seat { return seat{player, details} }

type seat struct {
	*node.Player
	details map[string]string
}

func (s seat) Record(cfg node.PlayConfig) (Play, error) {
	cfg.Details = s.over(cfg.Details)
	return playOf(s.Player.Record(cfg))
}

func (s seat) Resume(ctx context.Context, cfg node.PlayConfig, read func(node.Record) error) (Play, error) {
	cfg.Details = s.over(cfg.Details)
	return playOf(s.Player.Resume(ctx, cfg, read))
}

func playOf(recorder *node.Recorder, err error) (Play, error) {
	if err != nil {
		return nil, err
	}
	return recorder, nil
}

func (s seat) Follow(ctx context.Context, path string, cfg node.FollowConfig) error {
	cfg.Details = s.over(cfg.Details)
	return s.Player.Follow(ctx, path, cfg)
}

func (s seat) over(own map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, own)
	maps.Copy(all, s.details)
	return all
}

// A Play is a [node.Recorder].
type Play interface {
	WriteRecord(node.Record) error
	SetPaused(bool)
	// Close says that the game is over, and CloseWithError that it is not.
	Close() error
	CloseWithError(error) error
}
