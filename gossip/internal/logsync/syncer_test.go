package logsync

import (
	"crypto/ed25519"
	"slices"
	"testing"

	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/matchlog"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/topics"
)

func TestTopicPassesOnOnlyWhatIsNew(t *testing.T) {
	s := gossiptest.Session(t, gossiptest.Endpoint(t), session.Spectator)
	y := New(s, matchlog.New(s.Match, s.HostKey, func([]matchlog.Fact) {}), nil)
	sign := func(key ed25519.PrivateKey, entry *pb.Entry) []byte {
		body := gossiptest.Encode(t, entry)
		return gossiptest.Encode(t, &pb.SignedEntry{Body: body, Signature: ed25519.Sign(key, slices.Concat([]byte("delaycast/1/entry"), s.Match[:], body))})
	}
	first := &pb.Entry{Version: 1, Number: 1, Snapshot: true}
	for _, step := range []struct {
		name          string
		data          []byte
		pass, offence bool
	}{
		{"nothing", nil, false, true},
		{"not the host's", sign(gossiptest.SeatKey, first), false, true},
		{"new", sign(gossiptest.HostKey, first), true, false},
		{"old", sign(gossiptest.HostKey, first), false, false},
		{"of a later version", sign(gossiptest.HostKey, &pb.Entry{Version: 2, Number: 2}), false, false},
	} {
		if pass, err := y.check(topics.Message{Data: step.data}); pass != step.pass || (err != nil) != step.offence {
			t.Errorf("%s: got %v, %v", step.name, pass, err)
		}
	}
}
