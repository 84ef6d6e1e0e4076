package gossip

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// Some of the spectators are there from the start, and the others catch up.
func TestPlayReachesEverySpectator(t *testing.T) {
	loopback, r := []string{"/ip4/127.0.0.1/tcp/0"}, gossiptest.Record(t, 6)
	hostNode := newNode(t, Config{Key: gossiptest.HostKey, Role: Host, Listen: loopback})
	host := joinAs(t, hostNode, Host)
	source := host.Swarm("ann").Add(FeedConfig{Play: r.Play, Store: r.Store, Lead: time.Second})
	gossiptest.Check(t, errors.Join(host.Start(), hostNode.Listen()))

	var logs []*Log
	var feeds []*Feed
	for n := uint64(1); n <= 6; n++ {
		node := newNode(t, Config{Listen: loopback})
		m := joinAs(t, node, Spectator, hostNode.Listening()...)
		store, err := blocks.CreateStore(t.TempDir(), nil)
		gossiptest.Check(t, errors.Join(err, m.Start(), node.Listen()))
		t.Cleanup(func() {
			m.Close()
			gossiptest.Check(t, store.Close())
		})
		logs, feeds = append(logs, m.Log()), append(feeds, m.Swarm("ann").Add(FeedConfig{Play: r.Play, Store: store, Lead: time.Second}))

		source.Release(n, r.Link(n))
		gossiptest.Check(t, host.Log().Append(gossiptest.HostKey, nil, []Fact{{Key: fmt.Sprint(n), Value: []byte{1}}}, func(Entry) error { return nil }))
		for i, f := range feeds {
			testkit.Eventually(t, time.Minute, fmt.Sprintf("step %d at spectator %d", n, i), func() bool {
				state := f.State()
				facts, _, _ := logs[i].Changes(0)
				return state.Have.Len() == n && state.Have.Max() == n && state.Link == r.Link(n) && uint64(len(facts)) == n
			})
		}
	}
}
