package faf

import (
	"fmt"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// maxReplay bounds a replay that is held in memory. An hour of play is a few MB.
const maxReplay = 256 << 20

// Bridge is the [games.Bridge] of Forged Alliance Forever.
type Bridge struct{}

var _ games.Bridge = Bridge{}

// A refusal is [node.ErrInvalid] without saying so in its text.
type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{node.ErrInvalid, r.error} }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }
