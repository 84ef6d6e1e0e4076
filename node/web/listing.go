package web

import (
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/web/internal/replaycache"
)

// A Listing says whether a match is on the public page, or why it is not.
type Listing string

// The listings.
const (
	Listed   Listing = "listed"
	Private  Listing = "private"
	HeldBack Listing = "held back" // see [node.Match.Spoils]
	NoPage   Listing = "no page"   // it is public, but the host serves no public page
)

// A publisher decides which of a host's matches are on the public page.
type publisher struct {
	host    *node.Host
	hasPage bool
	prefix  string
	replays *replaycache.Cache
	// named and namedTournament are those that the host's command names.
	named, namedTournament string
	// namedIsGone keeps a match from inheriting the place of a deleted one of its name.
	namedIsGone, tournamentIsGone atomic.Bool
}

func newPublisher(cfg Config) *publisher {
	p := &publisher{host: cfg.Host, hasPage: cfg.PublicAddr != "", prefix: cfg.PublicPrefix}
	if cfg.Host != nil {
		p.named = names.Read(cfg.PublicMatch, namesOf(cfg.Host.Matches()))
		p.namedTournament = names.Read(cfg.PublicTournament, namesOf(cfg.Host.Tournaments()))
		p.replays = replaycache.New(filepath.Join(cfg.Dir, "replay-cache"))
	}
	return p
}

// isChosen reports whether this run lists something that is not public for good. A tournament's
// match has that one's ticket, so it is listed only with it.
func (p *publisher) isChosen(m hosted) bool {
	name, gone := p.named, &p.namedIsGone
	if match, ok := m.(*node.Match); !ok {
		name, gone = p.namedTournament, &p.tournamentIsGone
	} else if t := match.Tournament(); t != nil {
		return p.isChosen(t)
	}
	return p.prefix != "" && strings.HasPrefix(m.Name(), p.prefix) || names.Same(m.Name(), name) && !gone.Load()
}

func (p *publisher) listing(m hosted) Listing {
	chosen := p.isChosen(m)
	switch {
	case !m.Public() && (!chosen || !p.hasPage):
		return Private
	case !p.hasPage:
		return NoPage
	case m.Spoils():
		return HeldBack
	}
	return Listed
}

func (p *publisher) deleted(m hosted) {
	p.replays.Clear()
	if _, isMatch := m.(*node.Match); isMatch && names.Same(m.Name(), p.named) {
		p.namedIsGone.Store(true)
	} else if !isMatch && names.Same(m.Name(), p.namedTournament) {
		p.tournamentIsGone.Store(true)
	}
}
