package node

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/node/internal/player"
)

// An UnsentPlay is one that stays on its player's machine: the host has refused it, or it was a
// game between a tournament's matches. It is kept as long as any journal.
type UnsentPlay struct {
	ID string `json:"id"`
	// Match is the one that refused it, if one did.
	Match      string    `json:"match,omitempty"`
	Tournament string    `json:"tournament,omitempty"`
	Seat       string    `json:"seat"`
	Started    time.Time `json:"started"`
	// Size is that of its journal, in bytes.
	Size   int64  `json:"size"`
	Reason string `json:"reason"`
}

// UnsentPlays returns those in a player's [Config.Dir], oldest first.
func UnsentPlays(dir string) ([]UnsentPlay, error) {
	cfg, err := Config{Dir: dir}.internal().Complete()
	if err != nil {
		return nil, err
	}
	return each(player.UnsentPlays(cfg), func(p player.UnsentPlay) UnsentPlay { return UnsentPlay(p) }), nil
}

// DiscardUnsent destroys the journal of one of [UnsentPlays].
func DiscardUnsent(dir, id string) error {
	cfg, err := Config{Dir: dir}.internal().Complete()
	if err != nil {
		return err
	}
	return player.DiscardUnsent(cfg, id)
}

// SendUnsent sends one of [UnsentPlays] to the player's match or, with a tournament's ticket, to
// the match of that name. It returns once the host has it, and the play airs a delay after that.
// If ctx ends first, the next player on the folder sends it.
func (p *Player) SendUnsent(ctx context.Context, id, match string) error {
	return p.player.SendUnsent(ctx, id, match)
}
