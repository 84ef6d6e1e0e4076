package gossip

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/delaycast/delaycast/blocks"
)

// gossipSub returns the node's router. Messages carry their own signatures, and
// are named by their content.
func (n *Node) gossipSub() (*pubsub.PubSub, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.pubsub != nil {
		return n.pubsub, nil
	}
	var err error
	n.pubsub, err = pubsub.NewGossipSub(n.tasks.ctx, n.host,
		pubsub.WithNoAuthor(), pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithMessageIdFn(func(m *pubsubpb.Message) string {
			sum := sha256.Sum256(m.Data)
			return string(sum[:16])
		}),
		pubsub.WithMaxMessageSize(maxTopicMessage+1024), pubsub.WithValidateWorkers(1),
		pubsub.WithSubscriptionFilter(pubsub.WrapLimitSubscriptionFilter(ownTopics{}, 1024)),
		pubsub.WithLogger(slog.New(slog.DiscardHandler)))
	return n.pubsub, err
}

// subscribe joins the match's log topic until the match is left. Anybody who is
// connected can subscribe to a topic, so its messages are encrypted.
func (g *Log) subscribe() error {
	m := g.match
	router, err := m.node.gossipSub()
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s/%x", laneID(laneLog), m.cfg.ID)
	if err := router.RegisterTopicValidator(name, g.validate, pubsub.WithValidatorInline(true)); err != nil {
		return err
	}
	if g.topic, err = router.Join(name); err != nil {
		return err
	}
	// The validator applies each entry, so there is nothing left to read.
	leave, err := g.topic.Relay()
	if err != nil {
		return err
	}
	m.tasks.run(func(ctx context.Context) {
		<-ctx.Done()
		leave()
		_ = errors.Join(g.topic.Close(), router.UnregisterTopicValidator(name)) // the router may have stopped
	})
	return nil
}

// validate passes on only an entry that is new to us, so nobody can keep an old
// one circulating. Whoever misses one that way hears of it from a neighbour.
func (g *Log) validate(_ context.Context, from peer.ID, message *pubsub.Message) pubsub.ValidationResult {
	n := g.match.node
	if from == n.host.ID() {
		return pubsub.ValidationAccept
	}
	applied, err := false, errors.New("a message on the log's topic that is not of this match")
	aead := g.cipher()
	if size := aead.NonceSize(); len(message.Data) >= size {
		if signed, openErr := aead.Open(nil, message.Data[:size], message.Data[size:], nil); openErr == nil {
			applied, err = g.apply(signed)
		}
	}
	if _, newer := errors.AsType[*blocks.VersionError](err); err != nil && !newer {
		n.tasks.run(func(context.Context) { n.punish(from, &n.ledger.stats.Malformed, err) })
		return pubsub.ValidationReject
	}
	if !applied {
		return pubsub.ValidationIgnore
	}
	return pubsub.ValidationAccept
}

func (g *Log) publish(signed []byte) {
	if g.topic == nil || len(signed) > maxTopicMessage {
		return
	}
	aead := g.cipher()
	nonce := make([]byte, aead.NonceSize())
	rand.Read(nonce)
	_ = g.topic.Publish(g.match.tasks.ctx, aead.Seal(nonce, nonce, signed, nil)) // neighbours fetch what they miss
}

func (g *Log) cipher() cipher.AEAD {
	// Neither call can fail with these sizes.
	key, _ := hkdf.Key(sha256.New, g.match.cfg.Admission[:], nil, "delaycast/1/topic", chacha20poly1305.KeySize)
	aead, _ := chacha20poly1305.New(key)
	return aead
}

// ownTopics keeps peers from making us remember topics of their own invention.
type ownTopics struct{}

func (ownTopics) CanSubscribe(topic string) bool {
	return len(topic) <= 64 && len(topic) > len(protocolPrefix) && topic[:len(protocolPrefix)] == protocolPrefix
}

func (f ownTopics) FilterIncomingSubscriptions(_ peer.ID, subs []*pubsubpb.RPC_SubOpts) ([]*pubsubpb.RPC_SubOpts, error) {
	return pubsub.FilterSubscriptions(subs, f.CanSubscribe), nil
}
