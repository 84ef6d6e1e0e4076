package node

import (
	"cmp"
	"time"

	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// Settings describe a match. A zero field has its default in a new match, and
// keeps its value in one that exists. Times count in whole milliseconds.
type Settings struct {
	// Players names up to 256 seats, in any script. Letter case does not tell two apart.
	Players []string
	// Delay is how far spectators are behind: 1 s to 6 h, by default 3 minutes.
	Delay time.Duration
	// Lead is how long before its key a block is spread to spectators: at most half
	// the delay, and by default that, up to 30 s. The rest of the delay is the time
	// in which an outage can be repaired unseen.
	Lead time.Duration
	// Interval is the most time between blocks: 100 ms to 10 s, by default 1 s.
	Interval time.Duration
	// Grace is how long a vanished player is waited for: 1 s to 24 h, by default 2 minutes.
	Grace time.Duration
	// SameGame says that all seats record one game, and that spectators get the copy
	// that most of them agree on.
	SameGame bool
	// Game names the format of the records: "raw", the default, for opaque bytes, or
	// that of a bridge in package games, which implies SameGame.
	Game string
	// HoldPauses keeps paused time from counting towards the delay. Spectators then
	// notice a pause at once. A new match does so unless CountPauses is set.
	HoldPauses bool
	// CountPauses lets paused time count, so that a pause longer than the delay shows
	// spectators the present.
	CountPauses bool
	// Casters names up to 32 who get a ticket with the CasterDelay. The host alone feeds them.
	Casters []string
	// CasterDelay is from 100 ms to the delay: by default half of it, up to 30 s.
	CasterDelay time.Duration
	// Shield keeps players from talking to spectators, who then cannot learn their
	// addresses or see them leave. Surviving the host then takes a relay.
	Shield bool
	// Direct lets players connect straight to spectators outside their own private
	// network, who then learn their addresses.
	Direct bool
	// Public lists the match, with its watch ticket, on the host's public page. Unlike
	// the other settings it can be turned on later, by opening the match again.
	Public bool
	// Assets are the paths of files that spectators need, such as maps and mods: at
	// most 2,000, of 2 GiB each and 16 GiB in all. The host keeps its own copies, so
	// [Match.Settings] leaves this empty.
	Assets []string
	// Tournament names the one that the match is of. The match then has its game, its casters
	// and its tickets, is public with it, and takes its settings as defaults. Players must be its.
	Tournament string
	// Title, of up to 100 characters, and BestOf are shown to the audience. They count only
	// in a new match: see [Match.SetTitle].
	Title  string
	BestOf int
}

// Check reports what is wrong with a match's name or with the fields that are set.
func (s Settings) Check(name string) error {
	return cmp.Or(ticket.Settings(s).Check(name), assets.Check(s.Assets))
}

// ReadNames splits a list of names as a person typed it: at commas or semicolons of any
// script, and without the quotes and invisible characters that pasting brings along.
func ReadNames(typed string) []string { return names.ReadList(typed, nil) }
