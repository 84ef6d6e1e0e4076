package neighbour_test

import (
	"bytes"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// A teller has one thing to say, once.
type teller struct{ plays []*pb.PlayNews }

func (*teller) Hear(*pb.News) error { return nil }
func (*teller) End()                {}

func (c *teller) Tell(news *pb.News, _ bool) bool {
	news.Plays, c.plays = c.plays, nil
	return len(news.Plays) > 0
}

// On real cores a channel that has read the clock later can get to speak first.
func TestNewsIsSentWheneverAnotherChannelHasSpoken(t *testing.T) {
	for _, other := range []time.Duration{-time.Second, 0, time.Microsecond} {
		synctest.Test(t, func(t *testing.T) {
			set := neighbour.NewSet(gossiptest.Session(t, gossiptest.Endpoint(t), session.Host), "ann")
			silence, hangUp := io.Pipe()
			peer, key := gossiptest.Reads(silence), []*pb.PlayNews{{LinkNumber: 43}}
			n, _ := set.Add(peer.Line(t, set.Session.Endpoint), neighbour.Traits{Shares: true}, 1)
			n.Line().Tie().Speak(time.Now().Add(other))
			go n.Converse(&teller{key})
			synctest.Wait()
			if !bytes.Equal(peer.Answer(), gossiptest.Frames(t, &pb.News{Plays: key})) {
				t.Errorf("after another's message at %v, the neighbour hears %x", other, peer.Answer())
			}
			gossiptest.Check(t, hangUp.Close())
		})
	}
}
