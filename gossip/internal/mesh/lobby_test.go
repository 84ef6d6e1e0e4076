package mesh

import (
	"fmt"
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/pb"
)

func TestALobbyIsBoundedAndNamesEachSignalsSender(t *testing.T) {
	var b lobby
	var guests []*guest
	var left []int
	for i := range 22 {
		guests = append(guests, &guest{peer.ID(fmt.Sprint(min(i, 20))), make(chan *pb.Lobby, 1), func() { left = append(left, i) }})
		b.enter(guests[i], 20)
	}
	if !slices.Equal(left, []int{0, 20}) || len(b.guests) != 20 {
		t.Errorf("%v had to leave, and %d are there", left, len(b.guests))
	}
	b.hear(guests[1], &pb.Lobby{Ask: true})
	if named := (<-guests[1].outbox).Pages; len(named) != referrals || slices.ContainsFunc(named, func(id []byte) bool { return string(id) == "0" || string(id) == "1" }) {
		t.Errorf("it names %q", named)
	}
	for _, to := range []string{"2", "2", "0"} { // the second finds no room, and the third nobody
		b.hear(guests[1], &pb.Lobby{Peer: []byte(to), Signal: []byte("offer")})
	}
	if got := <-guests[2].outbox; string(got.Peer) != "1" || string(got.Signal) != "offer" || len(guests[0].outbox)+len(guests[1].outbox) > 0 {
		t.Errorf("got %v", got)
	}
}
