package topics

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

	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// A Topic carries messages to every node of a match that has joined it. Anybody who is
// connected can subscribe, so they are encrypted. It is safe for concurrent use.
type Topic struct {
	session *session.Session
	router  *Router
	cipher  cipher.AEAD
	check   Check
	topic   *pubsub.Topic
}

// A Message is one from a peer.
type Message struct {
	Data []byte

	from peer.ID
	box  []byte
}

// A Check takes a message in, and reports whether to pass it on. It must not wait. An error
// is the offence of the peer that sent it.
type Check func(Message) (pass bool, err error)

func newCipher(admission [32]byte) cipher.AEAD {
	// Neither call can fail with these sizes.
	key, _ := hkdf.Key(sha256.New, admission[:], nil, "delaycast/1/topic", chacha20poly1305.KeySize)
	aead, _ := chacha20poly1305.New(key)
	return aead
}

// Join joins one of a match's topics until the match is left.
func (r *Router) Join(s *session.Session, topic string, check Check) (_ *Topic, err error) {
	router, err := r.pubsub()
	if err != nil {
		return nil, err
	}
	t, name := &Topic{session: s, router: r, cipher: newCipher(s.Admission), check: check}, topicName(topic, s.Match)
	if !s.Tasks.Enter() { // so that Go below is in time
		return nil, context.Canceled
	}
	defer s.Tasks.Leave()
	if err := router.RegisterTopicValidator(name, t.validate, pubsub.WithValidatorInline(true)); err != nil {
		return nil, err
	}
	var leave pubsub.RelayCancelFunc
	if t.topic, err = router.Join(name); err == nil {
		leave, err = t.topic.Relay() // the validator takes each message in, so there is nothing left to read
	}
	if err != nil {
		return nil, errors.Join(err, router.UnregisterTopicValidator(name))
	}
	s.Tasks.Go(func(ctx context.Context) {
		<-ctx.Done()
		leave()
		_ = errors.Join(t.topic.Close(), router.UnregisterTopicValidator(name)) // the router may have stopped
	})
	return t, nil
}

// Publish sends a message, without checking it. Nobody confirms that it arrived.
func (t *Topic) Publish(message []byte) error { return t.publish(t.box(message)) }

func (t *Topic) publish(box []byte) error { return t.topic.Publish(t.session.Tasks.Context(), box) }

func (t *Topic) validate(_ context.Context, from peer.ID, message *pubsub.Message) pubsub.ValidationResult {
	if from == t.session.P2P.ID() {
		return pubsub.ValidationAccept
	}
	pass := false
	plain, err := t.unbox(message.Data)
	if err == nil {
		pass, err = t.check(Message{plain, from, message.Data})
	}
	switch {
	case err != nil: // in the background, since closing a connection may wait
		t.router.tasks.TryGo(func(context.Context) { t.session.Ledger.Punish(from, ledger.Malformed, err) })
		return pubsub.ValidationReject
	case pass:
		return pubsub.ValidationAccept
	}
	return pubsub.ValidationIgnore
}

func (t *Topic) box(plain []byte) []byte {
	nonce := make([]byte, chacha20poly1305.NonceSize)
	rand.Read(nonce)
	return t.cipher.Seal(nonce, nonce, plain, nil)
}

func (t *Topic) unbox(box []byte) ([]byte, error) {
	if size := chacha20poly1305.NonceSize; len(box) >= size {
		if plain, err := t.cipher.Open(nil, box[:size], box[size:], nil); err == nil {
			return plain, nil
		}
	}
	return nil, errors.New("a message on one of the match's topics that is not of this match")
}
