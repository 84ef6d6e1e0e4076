package gossip

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"golang.org/x/time/rate"
)

// This file sets GossipSub up, and bounds what a peer can make it do.

const (
	// An honest peer passes on a match's chat and log, which together stay far below this.
	topicPerSecond = 100
	topicBurst     = 400
	// maxTopicPeers is well above the connections that a node takes.
	maxTopicPeers = 8192
	validateQueue = 128
	// A spectator pushes each message to as many as spectatorMesh peers, which is all its
	// neighbours. Any node names it to topicGossip more, who ask if they lack it.
	spectatorMesh = 32
	topicGossip   = 128
)

// gossipSub returns the node's router. Messages carry their own signatures, and
// are named by their content.
func (n *Node) gossipSub() (*pubsub.PubSub, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.pubsub != nil {
		return n.pubsub, nil
	}
	params := pubsub.DefaultGossipSubParams()
	// GossipSub counts on peers having many others to hear from. Ours have about three, and
	// the host may be the only bridge to a seat's swarm, so no neighbour is left to chance.
	if params.Dlazy = topicGossip; n.cfg.Role == Spectator {
		params.Dhi = spectatorMesh
	}
	guard := &topicGuard{ledger: &n.ledger, budgets: map[peer.ID]*rate.Limiter{}}
	var err error
	n.pubsub, err = pubsub.NewGossipSub(n.tasks.Context(), n.host, pubsub.WithGossipSubParams(params),
		pubsub.WithNoAuthor(), pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithMessageIdFn(func(m *pubsubpb.Message) string {
			sum := sha256.Sum256(m.Data)
			return string(sum[:16])
		}),
		// A newcomer's first line would otherwise be lost, since its mesh takes a second to form.
		pubsub.WithFloodPublish(n.cfg.Role == Spectator),
		pubsub.WithMaxMessageSize(maxTopicMessage+1024), pubsub.WithValidateWorkers(1), pubsub.WithValidateQueueSize(validateQueue),
		pubsub.WithSubscriptionFilter(pubsub.WrapLimitSubscriptionFilter(ownTopics{&n.topics}, 1024)),
		pubsub.WithAppSpecificRpcInspector(func(from peer.ID, rpc *pubsub.RPC) error { return guard.admit(from, rpc, time.Now()) }),
		pubsub.WithRawTracer(dropCounter{&n.ledger}), pubsub.WithLogger(slog.New(slog.DiscardHandler)))
	return n.pubsub, err
}

// A topicGuard turns a peer's messages away before the router marks them as seen: dropped
// after that, they would be lost from honest peers too. Only the router's loop calls it.
type topicGuard struct {
	ledger  *ledger
	budgets map[peer.ID]*rate.Limiter
	sweptAt time.Time
}

func (g *topicGuard) admit(from peer.ID, rpc *pubsub.RPC, now time.Time) error {
	for _, prune := range rpc.GetControl().GetPrune() {
		prune.Peers = nil // the router would dial them, at any address that they have signed
	}
	if len(rpc.Publish) == 0 {
		return nil
	}
	if now.Sub(g.sweptAt) > time.Minute {
		g.sweptAt = now
		maps.DeleteFunc(g.budgets, func(_ peer.ID, b *rate.Limiter) bool { return b.TokensAt(now) >= topicBurst })
	}
	if g.budgets[from] == nil && len(g.budgets) < maxTopicPeers {
		g.budgets[from] = rate.NewLimiter(topicPerSecond, topicBurst)
	}
	if b := g.budgets[from]; b == nil || g.ledger.isBanned(from) || !b.AllowN(now, len(rpc.Publish)) {
		g.ledger.count(func(s *Stats) { s.TopicDrops += uint64(len(rpc.Publish)) })
		return errors.New("too many messages")
	}
	for _, m := range rpc.Publish {
		m.ProtoReflect().SetUnknown(nil) // or padding would be passed on with a good message
	}
	return nil
}

// A dropCounter counts what the router's queues drop.
type dropCounter struct{ ledger *ledger }

func (c dropCounter) RejectMessage(_ *pubsub.Message, reason string) {
	if reason == pubsub.RejectValidationQueueFull {
		c.ledger.count(func(s *Stats) { s.TopicDrops++ })
	}
}

func (c dropCounter) DropRPC(rpc *pubsub.RPC, _ peer.ID) {
	c.ledger.count(func(s *Stats) { s.TopicDrops += uint64(len(rpc.Publish)) })
}

func (dropCounter) OnNewOutboundStream(peer.ID, protocol.ID)             {}
func (dropCounter) OnClosedOutboundStream(peer.ID)                       {}
func (dropCounter) Join(string)                                          {}
func (dropCounter) Leave(string)                                         {}
func (dropCounter) Graft(peer.ID, string)                                {}
func (dropCounter) Prune(peer.ID, string)                                {}
func (dropCounter) ValidateMessage(*pubsub.Message)                      {}
func (dropCounter) DeliverMessage(*pubsub.Message)                       {}
func (dropCounter) DuplicateMessage(*pubsub.Message)                     {}
func (dropCounter) ThrottlePeer(peer.ID)                                 {}
func (dropCounter) RecvRPC(*pubsub.RPC)                                  {}
func (dropCounter) SendRPC(*pubsub.RPC, peer.ID)                         {}
func (dropCounter) SendRPCCompleted(*pubsub.RPC, peer.ID, time.Duration) {}
func (dropCounter) UndeliverableMessage(*pubsub.Message)                 {}

// ownTopics keeps peers from making us remember any topic but those of our matches.
type ownTopics struct{ topics *sync.Map }

func (f ownTopics) CanSubscribe(topic string) bool {
	_, ours := f.topics.Load(topic)
	return ours
}

func (m *Match) topicName(topic string) string { return fmt.Sprintf("%s/%x", laneID(topic), m.cfg.ID) }

func (f ownTopics) FilterIncomingSubscriptions(_ peer.ID, subs []*pubsubpb.RPC_SubOpts) ([]*pubsubpb.RPC_SubOpts, error) {
	return pubsub.FilterSubscriptions(subs, f.CanSubscribe), nil
}
