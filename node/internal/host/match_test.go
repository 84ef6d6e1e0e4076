package host

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
)

func FuzzHead(f *testing.F) {
	key := make([]byte, 32)
	f.Add(pb.Marshal(&pb.MatchState{Terms: tickettest.Terms.Encode(), Secret: key, Seats: []*pb.Seat{{Name: "ann", Key: key}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var head pb.MatchState
		if proto.Unmarshal(data, &head) != nil {
			return
		}
		terms, err := checkHead(&head)
		if err != nil {
			return
		}
		for _, seat := range head.Seats {
			issued := tickettest.Ticket(ticket.Watch)
			issued.Terms = terms
			if _, err := ticket.Parse(seatTicket(issued, seat).String()); err != nil {
				t.Fatalf("the seat %q gets a ticket that cannot be used: %v", seat.Name, err)
			}
		}
	})
}
