package roster

import (
	"crypto/cipher"
	"crypto/rand"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A host that is restored from an older backup would take a withdrawn ticket again, and refuse
// the one that replaced it. So the log carries each changed seat, sealed, and peers bring it back.

func (s *Seats) cipher() cipher.AEAD {
	aead, _ := chacha20poly1305.NewX(base.Derive(s.match.Key, "seats", s.match.Terms.ID)) // the key has the right size
	return aead
}

// seal returns nil for a seat that is as the match began with it.
func (s *Seats) seal(seat *pb.Seat) []byte {
	if seat.ChangedUnixMs == 0 {
		return nil
	}
	nonce := make([]byte, chacha20poly1305.NonceSizeX)
	rand.Read(nonce)
	return s.cipher().Seal(nonce, nonce, pb.Marshal(seat), nil)
}

func (s *Seats) unseal(sealed []byte) *pb.Seat {
	if len(sealed) < chacha20poly1305.NonceSizeX {
		return nil
	}
	seat := &pb.Seat{}
	plain, err := s.cipher().Open(nil, sealed[:chacha20poly1305.NonceSizeX], sealed[chacha20poly1305.NonceSizeX:], nil)
	if err != nil || proto.Unmarshal(plain, seat) != nil {
		return nil
	}
	return seat
}

// TakeUp adds to a batch what a newer log says of the seats and of the closing. It is called
// within a commit.
func (s *Seats) TakeUp(theirs *programme.Programme, b *store.Batch) {
	m := s.match
	head := proto.CloneOf(m.Store.Head())
	for _, who := range theirs.Members() {
		kind := status.MemberKind(who.Kind)
		if kind != status.SeatMember && kind != status.CasterMember {
			continue
		}
		i := slices.IndexFunc(head.Seats, func(s *pb.Seat) bool { return s.Name == who.Name && kindOf(s) == kind })
		seat := s.unseal(who.Sealed)
		if own, _ := m.Programme.Member(kind, who.Name); seat == nil && who.Listed.After(own.Listed) && (i < 0 || head.Seats[i].Removed != who.Left) {
			// A log in which it is not sealed tells only that it came or went, so it gets a new key.
			seat = &pb.Seat{
				Name: who.Name, Key: ticket.NewSecret(), Caster: kind == status.CasterMember, Added: i < 0 || head.Seats[i].Added, Removed: who.Left,
				ChangedUnixMs: who.Listed.UnixMilli(),
			}
		}
		if seat != nil && i < 0 {
			head.Seats = append(head.Seats, seat)
		} else if seat != nil && seat.ChangedUnixMs > head.Seats[i].ChangedUnixMs {
			head.Seats[i] = seat
		}
	}
	s.placeSubstitutes(head)
	if b.Head = head; theirs.Closed() && !theirs.Deleted() && head.ClosedUnixMs == 0 {
		s.close(b, theirs.Match().ClosedUnixMs)
	}
}
