package lane

import (
	"crypto/ed25519"
	"slices"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// Proof shows the host, on l alone, that the caller has a player's or a caster's ticket.
func Proof(l *gossip.Line, t ticket.Ticket) []byte {
	return ed25519.Sign(t.SeatKey, signedPart(t.Terms.ID, t.Kind == ticket.Caster, l.LocalKey()))
}

// Proves checks a caller's [Proof].
func Proves(l *gossip.Line, match [16]byte, caster bool, seat ed25519.PublicKey, proof []byte) bool {
	return l.RemoteKey() != nil && ed25519.Verify(seat, signedPart(match, caster, l.RemoteKey()), proof)
}

func signedPart(match [16]byte, caster bool, node ed25519.PublicKey) []byte {
	tag := "delaycast/1/presence"
	if caster {
		tag = "delaycast/1/caster"
	}
	return slices.Concat([]byte(tag), match[:], node)
}
