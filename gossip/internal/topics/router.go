package topics

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	// MaxMessage is the largest message on a topic.
	MaxMessage = 256 << 10
	// An honest peer passes on a match's chat and log, which together stay far below this.
	topicPerSecond = 100
	topicBurst     = 400
	// maxPeers is well above the connections that a node takes.
	maxPeers      = 8192
	validateQueue = 128
	// A spectator pushes each message to as many as spectatorMesh peers, which is all its
	// neighbours. Any node names it to topicGossip more, who ask if they lack it.
	spectatorMesh = 32
	topicGossip   = 128
)

// A Router is a node's GossipSub, which starts with the first topic. Messages carry their
// own signatures, and are named by their content.
type Router struct {
	tasks  *task.Group
	pubsub func() (*pubsub.PubSub, error)
}

// NewRouter returns a router that runs until tasks is stopped. Peers may subscribe to the
// topics of those matches that known reports.
func NewRouter(e *line.Endpoint, tasks *task.Group, role session.Role, known func(match [16]byte) bool) *Router {
	return &Router{tasks, sync.OnceValues(func() (*pubsub.PubSub, error) { return start(tasks.Context(), e, role, known) })}
}

func start(ctx context.Context, e *line.Endpoint, role session.Role, known ownTopics) (*pubsub.PubSub, error) {
	params := pubsub.DefaultGossipSubParams()
	// GossipSub counts on peers having many others to hear from. Ours have about three, and
	// the host may be the only bridge to a seat's swarm, so no neighbour is left to chance.
	if params.Dlazy = topicGossip; role == session.Spectator {
		params.Dhi = spectatorMesh
	}
	params.Connectors = 0                                   // they would dial the peers that a prune names
	budgets, _ := lru.New[peer.ID, *rate.Limiter](maxPeers) // the size is positive
	guard := guard{e.Ledger, budgets}
	return pubsub.NewGossipSub(ctx, e.P2P, pubsub.WithGossipSubParams(params),
		pubsub.WithNoAuthor(), pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithMessageIdFn(func(m *pubsubpb.Message) string {
			sum := sha256.Sum256(m.Data)
			return string(sum[:16])
		}),
		// A newcomer's first line would otherwise be lost, since its mesh takes a second to form.
		pubsub.WithFloodPublish(role == session.Spectator),
		pubsub.WithMaxMessageSize(MaxMessage+1024), pubsub.WithValidateWorkers(1), pubsub.WithValidateQueueSize(validateQueue),
		pubsub.WithSubscriptionFilter(pubsub.WrapLimitSubscriptionFilter(known, 1024)),
		pubsub.WithAppSpecificRpcInspector(func(from peer.ID, rpc *pubsub.RPC) error { return guard.admit(from, rpc, time.Now()) }),
		pubsub.WithRawTracer(dropCounter{e.Ledger}), pubsub.WithLogger(slog.New(slog.DiscardHandler)))
}

// A guard turns a peer's messages away before the router marks them as seen: dropped
// after that, they would be lost from honest peers too. Only the router's loop calls it.
type guard struct {
	ledger  *ledger.Ledger
	budgets *lru.Cache[peer.ID, *rate.Limiter]
}

func (g guard) admit(from peer.ID, rpc *pubsub.RPC, now time.Time) error {
	for _, prune := range rpc.GetControl().GetPrune() {
		prune.Peers = nil // the router would dial them, at any address that they have signed
	}
	if len(rpc.Publish) == 0 {
		return nil
	}
	budget, ok := g.budgets.Get(from)
	if !ok {
		budget = rate.NewLimiter(topicPerSecond, topicBurst)
		g.budgets.Add(from, budget)
	}
	if g.ledger.Banned(from) || !budget.AllowN(now, len(rpc.Publish)) {
		g.ledger.Count(func(s *ledger.Stats) { s.TopicDrops += uint64(len(rpc.Publish)) })
		return errors.New("too many messages")
	}
	for _, m := range rpc.Publish {
		m.ProtoReflect().SetUnknown(nil) // or padding would be passed on with a good message
	}
	return nil
}

// A dropCounter counts what the router's queues drop.
type dropCounter struct{ ledger *ledger.Ledger }

func (c dropCounter) RejectMessage(_ *pubsub.Message, reason string) {
	if reason == pubsub.RejectValidationQueueFull {
		c.ledger.Count(func(s *ledger.Stats) { s.TopicDrops++ })
	}
}

func (c dropCounter) DropRPC(rpc *pubsub.RPC, _ peer.ID) {
	c.ledger.Count(func(s *ledger.Stats) { s.TopicDrops += uint64(len(rpc.Publish)) })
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
type ownTopics func(match [16]byte) bool

func (known ownTopics) CanSubscribe(name string) bool {
	id, _ := hex.DecodeString(name[strings.LastIndex(name, "/")+1:])
	if len(id) != 16 {
		return false
	}
	match := [16]byte(id)
	return (name == topicName(line.Log, match) || name == topicName(chatTopic, match)) && known(match)
}

func (known ownTopics) FilterIncomingSubscriptions(_ peer.ID, subs []*pubsubpb.RPC_SubOpts) ([]*pubsubpb.RPC_SubOpts, error) {
	return pubsub.FilterSubscriptions(subs, known.CanSubscribe), nil
}

func topicName(topic string, match [16]byte) string {
	return fmt.Sprintf("%s/%x", line.ProtocolID(topic), match)
}
