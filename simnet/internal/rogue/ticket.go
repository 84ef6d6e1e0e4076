package rogue

import (
	"crypto/ed25519"
	"encoding/base32"
	"errors"
	"slices"
	"strings"
)

func decodeTicket(text string) (Message, error) {
	raw, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(text[strings.LastIndex(text, "-")+1:]))
	if err != nil || len(raw) < 7 {
		return nil, errors.New("not a ticket")
	}
	return raw[3 : len(raw)-4], nil
}

// SeatKey returns the key in a player's ticket.
func SeatKey(text string) (ed25519.PrivateKey, error) {
	ticket, err := decodeTicket(text)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(ticket.Get(5).Get(2)), nil
}

// CasterProof returns what the holder of a caster's ticket would show from this rogue.
func (r *Rogue) CasterProof(text string) (Message, error) { return r.proof("caster", text) }

// SeatProof is the same for a player's ticket. It starts a call on the place lane.
func (r *Rogue) SeatProof(text string) (Message, error) { return r.proof("presence", text) }

func (r *Rogue) proof(purpose, text string) (Message, error) {
	ticket, err := decodeTicket(text)
	if err != nil {
		return nil, err
	}
	self, err := r.self.Peerstore().PubKey(r.self.ID()).Raw()
	seat := ticket.Get(5)
	signature := ed25519.Sign(ed25519.NewKeyFromSeed(seat.Get(2)), slices.Concat([]byte("delaycast/1/"+purpose), r.match, self))
	return Message{}.Bytes(1, seat.Get(1)).Bytes(2, signature), err
}
