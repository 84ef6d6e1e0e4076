package gossip

import (
	"context"
	"crypto/ed25519"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/assets"
	"github.com/delaycast/delaycast/gossip/internal/feed"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/mesh"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pulse"
	"github.com/delaycast/delaycast/gossip/task"
)

// A Swarm is the peers that follow one channel of a match: a seat, or a game that
// several seats record. It outlives the plays that pass through it, so neighbours
// are in place before the first block. Its methods are safe for concurrent use.
type Swarm struct {
	neighbours *neighbour.Set
	mesh       *mesh.Mesh
	pulse      *pulse.Pulse
	feeds      *feed.Set
	assets     *assets.Exchange
}

// swarmLanes answer the calls that name a channel.
var swarmLanes = map[string]func(*Swarm, *Line){
	line.Mesh:    func(s *Swarm, l *Line) { s.mesh.ServeJoin(l) },
	line.Park:    func(s *Swarm, l *Line) { s.mesh.ServePark(l) },
	line.Lobby:   func(s *Swarm, l *Line) { s.mesh.ServeLobby(l) },
	line.Circuit: func(s *Swarm, l *Line) { s.mesh.ServeCircuit(l) },
	line.Live:    func(s *Swarm, l *Line) { s.feeds.ServeLive(l) },
	line.Pull:    func(s *Swarm, l *Line) { s.feeds.ServePull(l) },
	line.Bulk:    func(s *Swarm, l *Line) { s.feeds.ServeBulk(l) },
	line.Asset:   func(s *Swarm, l *Line) { s.assets.Serve(l) },
}

func newSwarm(m *Match, channel string) *Swarm {
	s := &Swarm{neighbours: neighbour.NewSet(m.session, channel)}
	s.pulse = m.pulse.Channel(s.neighbours)
	s.assets = assets.NewExchange(s.neighbours, &m.assets)
	s.feeds = feed.NewSet(feed.Channel{
		Neighbours: s.neighbours, Pulse: s.pulse, Sent: &m.sent, Shortfall: &m.census.Shortfall, Spreading: s.Appear,
		Carries: func(seat ed25519.PublicKey) bool { return s.mesh.Carries(seat) },
		Load: func(play [8]byte) {
			if m.cfg.Load != nil {
				m.cfg.Load(channel, play)
			}
		},
	})
	s.mesh = mesh.New(mesh.Config{
		Neighbours: s.neighbours, Census: m.census, Family: &m.meshes, Log: m.log.syncer, Plays: s.feeds,
		Subjects:    []func(*neighbour.Neighbour) neighbour.Conversation{s.feeds.Greet, s.pulse.Greet, m.log.syncer.Greet, m.pages.Greet},
		CircuitRate: feed.CreditPerBlock * blocks.MaxBlock,
	})
	return s
}

func (s *Swarm) start(tasks *task.Group) {
	s.neighbours.Review.Start(tasks.Context(), tasks, func(now time.Time) time.Duration { return min(s.pulse.Step(now), s.mesh.Step(now)) })
}

// Add starts a feed. The swarm must not have one for the same play.
func (s *Swarm) Add(cfg FeedConfig) *Feed { return s.feeds.Add(cfg) }

// Appear lets a player dial spectators before its first block is due. Call it once
// they have been told of the play; until then the player stays out of their sight.
func (s *Swarm) Appear() { s.mesh.Appear() }

// FetchAssets fills the store given to [Match.ServeAssets] from neighbours, until it
// wants no more. It fails with [ErrUnreachable] if for long nobody answers, and
// otherwise if the host has lost what is wanted. Calls on one match must not overlap.
func (s *Swarm) FetchAssets(ctx context.Context) error { return s.assets.Fetch(ctx) }
