package gossip

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/delaycast/delaycast/blocks"
)

// join passes on the messages of one of the match's topics that validate accepts, until
// the match is left. Anybody who is connected can subscribe, so they are encrypted.
func (m *Match) join(topic string, validate pubsub.ValidatorEx) (*pubsub.Topic, error) {
	router, err := m.node.gossipSub()
	if err != nil {
		return nil, err
	}
	name := m.topicName(topic)
	if err := router.RegisterTopicValidator(name, validate, pubsub.WithValidatorInline(true)); err != nil {
		return nil, err
	}
	joined, err := router.Join(name)
	if err != nil {
		return nil, err
	}
	// The validator takes each message in, so there is nothing left to read.
	leave, err := joined.Relay()
	if err != nil {
		return nil, err
	}
	m.tasks.TryGo(func(ctx context.Context) {
		<-ctx.Done()
		leave()
		_ = errors.Join(joined.Close(), router.UnregisterTopicValidator(name)) // the router may have stopped
	})
	return joined, nil
}

func (g *Log) subscribe() (err error) {
	g.topic, err = g.match.join(laneLog, g.validate)
	return err
}

// validate passes on only an entry that is new to us, so nobody can keep an old
// one circulating. Whoever misses one that way hears of it from a neighbour.
func (g *Log) validate(_ context.Context, from peer.ID, message *pubsub.Message) pubsub.ValidationResult {
	n := g.match.node
	if from == n.host.ID() {
		return pubsub.ValidationAccept
	}
	applied := false
	signed, err := g.unbox(message.Data)
	if err == nil && g.match.cfg.Role == Host { // it may be of a branch, which is fetched whole
		_, err = g.verify(signed)
	} else if err == nil {
		applied, err = g.apply(signed)
	}
	if _, newer := errors.AsType[*blocks.VersionError](err); err != nil && !newer {
		return n.reject(from, err)
	}
	if !applied {
		return pubsub.ValidationIgnore
	}
	return pubsub.ValidationAccept
}

// reject punishes in the background, since closing a connection may wait.
func (n *Node) reject(from peer.ID, reason error) pubsub.ValidationResult {
	n.tasks.TryGo(func(context.Context) { n.punish(from, &n.ledger.stats.Malformed, reason) })
	return pubsub.ValidationReject
}

func (g *Log) publish(signed []byte) {
	if g.topic != nil && len(signed) <= maxTopicMessage {
		_ = g.topic.Publish(g.match.tasks.Context(), g.box(signed)) // neighbours fetch what they miss
	}
}

// box encrypts a message for any of the match's topics.
func (g *Log) box(plain []byte) []byte {
	nonce := make([]byte, chacha20poly1305.NonceSize)
	rand.Read(nonce)
	return g.cipher().Seal(nonce, nonce, plain, nil)
}

func (g *Log) unbox(box []byte) ([]byte, error) {
	if size := chacha20poly1305.NonceSize; len(box) >= size {
		if plain, err := g.cipher().Open(nil, box[:size], box[size:], nil); err == nil {
			return plain, nil
		}
	}
	return nil, errors.New("a message on one of the match's topics that is not of this match")
}

func (g *Log) cipher() cipher.AEAD {
	// Neither call can fail with these sizes.
	key, _ := hkdf.Key(sha256.New, g.match.cfg.Admission[:], nil, "delaycast/1/topic", chacha20poly1305.KeySize)
	aead, _ := chacha20poly1305.New(key)
	return aead
}
