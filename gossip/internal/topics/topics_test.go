package topics

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestPeersCannotMakeUsRememberTopics(t *testing.T) {
	ours, other := [16]byte{0xab}, [16]byte{2}
	log := topicName(line.Log, ours)
	var subs []*pubsubpb.RPC_SubOpts
	for _, name := range []string{
		log, topicName(chatTopic, ours),
		topicName("invented", ours), topicName(line.Log, other), strings.Replace(log, "ab", "AB", 1), log + "0", log + "x", "/" + log, "",
	} {
		subs = append(subs, &pubsubpb.RPC_SubOpts{Subscribe: new(true), Topicid: &name})
	}
	if kept, _ := ownTopics(func(id [16]byte) bool { return id == ours }).FilterIncomingSubscriptions("", subs); len(kept) != 2 {
		t.Errorf("%d subscriptions are kept, want the match's two", len(kept))
	}
}

func TestTopicPassesOnWhatItsCheckDoes(t *testing.T) {
	s := gossiptest.Session(t, gossiptest.Endpoint(t), session.Spectator)
	topic := &Topic{session: s, router: &Router{tasks: s.Tasks}, cipher: newCipher(s.Admission), check: func(m Message) (bool, error) {
		if string(m.Data) == "forged" {
			return false, errors.New("forged")
		}
		return string(m.Data) == "new", nil
	}}
	for name, c := range map[string]struct {
		data []byte
		want pubsub.ValidationResult
	}{
		"nothing":       {nil, pubsub.ValidationReject},
		"not encrypted": {bytes.Repeat([]byte("new"), 20), pubsub.ValidationReject},
		"forged":        {topic.box([]byte("forged")), pubsub.ValidationReject},
		"new":           {topic.box([]byte("new")), pubsub.ValidationAccept},
		"old":           {topic.box([]byte("old")), pubsub.ValidationIgnore},
	} {
		if got := topic.validate(t.Context(), gossiptest.Stranger, &pubsub.Message{Message: &pubsubpb.Message{Data: c.data}}); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	if s.Tasks.Wait(); s.Ledger.Stats().Malformed != 3 {
		t.Errorf("%+v", s.Ledger.Stats())
	}
}

func TestVectors(t *testing.T) {
	var v struct {
		Derived struct{ Admission, Topic testkit.Hex }
	}
	testkit.ReadVectors(t, "../../..", &v)
	aead, err := chacha20poly1305.New(v.Derived.Topic)
	gossiptest.Check(t, err)
	nonce := make([]byte, aead.NonceSize())
	if _, err := aead.Open(nil, nonce, newCipher([32]byte(v.Derived.Admission)).Seal(nil, nonce, nil, nil), nil); err != nil {
		t.Errorf("the topic has another key: %v", err)
	}
}
