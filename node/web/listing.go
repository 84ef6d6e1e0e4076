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
	named   string
	replays *replaycache.Cache
	// namedIsGone keeps a match from inheriting the place of a deleted one of its name.
	namedIsGone atomic.Bool
}

func newPublisher(cfg Config) *publisher {
	p := &publisher{host: cfg.Host, hasPage: cfg.PublicAddr != "", prefix: cfg.PublicPrefix}
	if cfg.Host != nil {
		p.named = names.Read(cfg.PublicMatch, matchNames(cfg.Host))
		p.replays = replaycache.New(filepath.Join(cfg.Dir, "replay-cache"))
	}
	return p
}

func (p *publisher) listing(m *node.Match) Listing {
	chosen := p.prefix != "" && strings.HasPrefix(m.Name(), p.prefix) || names.Same(m.Name(), p.named) && !p.namedIsGone.Load()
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

func (p *publisher) deleted(match string) {
	p.replays.Clear()
	if names.Same(match, p.named) {
		p.namedIsGone.Store(true)
	}
}
