package gossip

import (
	"testing"

	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
)

func TestPeersCannotMakeUsRememberTopics(t *testing.T) {
	n, err := NewNode(Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = n.Close() }()
	m, err := n.Join(MatchConfig{ID: [16]byte{1}, Host: Peer{Key: make([]byte, 32)}})
	if err != nil {
		t.Fatal(err)
	}
	other := &Match{cfg: MatchConfig{ID: [16]byte{2}}}
	kept := func() int {
		var subs []*pubsubpb.RPC_SubOpts
		for _, name := range []string{m.topicName(laneLog), m.topicName(topicChat), m.topicName("invented"), other.topicName(laneLog)} {
			subs = append(subs, &pubsubpb.RPC_SubOpts{Subscribe: new(true), Topicid: &name})
		}
		subs, _ = ownTopics{&n.topics}.FilterIncomingSubscriptions("", subs)
		return len(subs)
	}
	if got := kept(); got != 2 {
		t.Errorf("%d subscriptions are kept, want the match's two", got)
	}
	if m.Close(); kept() != 0 {
		t.Error("subscriptions are kept to a match that has been left")
	}
}
