package node

import (
	"encoding/binary"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/tickettext"
)

func asUTF16(order binary.AppendByteOrder, text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func payloadOf(t testing.TB, ticket Ticket) []byte {
	_, payload, err := tickettext.Decode(ticket.String())
	check(t, err)
	return payload
}

func TestParseTicketInAllItsForms(t *testing.T) {
	for _, want := range []Ticket{testTicket(WatchTicket), testTicket(PlayerTicket), testTicket(RelayTicket)} {
		text := want.String()
		for form, given := range map[string]string{
			"as it is":                text,
			"in a file":               text + "\n",
			"from Notepad":            "\ufeff" + text + "\r\n",
			"from PowerShell":         asUTF16(binary.LittleEndian, text+"\r\n"),
			"in big-endian UTF-16":    asUTF16(binary.BigEndian, text),
			"in capitals":             strings.ToUpper(text),
			"in quotes":               ` "` + text + `" `,
			"from a word processor":   "“" + strings.ReplaceAll(text, "-", "–") + "”.",
			"as code in a chat":       "```\n" + text + "\n```",
			"as a spoiler in a chat":  "||" + text + "||",
			"in angle brackets":       "<" + text + ">",
			"wrapped in quoted mail":  regexp.MustCompile(".{1,60}").ReplaceAllString(text, "> $0\r\n"),
			"with invisible breaks":   text[:40] + "\u200b" + text[40:80] + "\u00ad" + text[80:],
			"with an unknown field":   tickettext.Encode(string(want.kind), append(payloadOf(t, want), 15<<3, 1)),
			"with an unknown address": tickettext.Encode(string(want.kind), append(payloadOf(t, want), 2<<3|2, 2, 0xff, 0x7f)),
		} {
			if got, err := ParseTicket(given); err != nil || !reflect.DeepEqual(got, want) || !LooksLikeTicket(given) {
				t.Errorf("a %s ticket %s: %v", want.kind, form, err)
			}
		}
	}
}

func TestCutOrMistypedTicket(t *testing.T) {
	text := testTicket(PlayerTicket).String()
	for at := range len(text) {
		if at > 0 {
			_, err := ParseTicket(text[:at])
			wantError(t, err, ErrInvalid, "cut short")
		}
		for _, c := range []byte{'a', 'b', '7', '0'} {
			if c != text[at] {
				_, err := ParseTicket(text[:at] + string(c) + text[at+1:])
				wantError(t, err, ErrInvalid)
			}
		}
	}
	if !LooksLikeTicket(text[:20]) || LooksLikeTicket("watch.ticket") {
		t.Error("a cut ticket cannot be told from a file's name")
	}
}

func TestTicketOfTheWrongKind(t *testing.T) {
	cfg := loopbackConfig(t)
	_, err := NewPlayer(testTicket(WatchTicket), cfg)
	wantError(t, err, ErrInvalid, "watch ticket, which cannot record", "for a player ticket")
	_, err = NewSpectator(t.Context(), testTicket(PlayerTicket), cfg)
	wantError(t, err, ErrInvalid, "player ticket, which cannot watch", "for a watch ticket")
	_, err = NewPlayer(Ticket{}, cfg)
	wantError(t, err, ErrInvalid, "there is no ticket")
	watch := payloadOf(t, testTicket(WatchTicket))
	_, err = ParseTicket(tickettext.Encode("referee", watch))
	wantError(t, err, ErrInvalid, `"referee"`, "upgrade")
	_, err = ParseTicket(tickettext.Encode("player", watch))
	wantError(t, err, ErrInvalid, "make no sense")
}

func TestTicketWithNonsenseInside(t *testing.T) {
	for name, change := range map[string]func(*pb.Ticket){
		"a short host key":    func(m *pb.Ticket) { m.HostKey = m.HostKey[1:] },
		"no secret":           func(m *pb.Ticket) { m.Secret = nil },
		"no terms":            func(m *pb.Ticket) { m.Terms = nil },
		"no delay":            func(m *pb.Ticket) { m.Terms.DelayMs = 0 },
		"a lead of the delay": func(m *pb.Ticket) { m.Terms.LeadMs = m.Terms.DelayMs },
		"an escape in a name": func(m *pb.Ticket) { m.Terms.Name = "\x1b[2J" },
		"a seat with no name": func(m *pb.Ticket) { m.Seat.Name = "" },
		"a long seat key":     func(m *pb.Ticket) { m.Seat.Key = testSeatKey },
	} {
		t.Run(name, func(t *testing.T) {
			var m pb.Ticket
			check(t, proto.Unmarshal(payloadOf(t, testTicket(PlayerTicket)), &m))
			change(&m)
			_, err := ParseTicket(tickettext.Encode("player", marshal(&m)))
			wantError(t, err, ErrInvalid, "make no sense")
		})
	}
}

// FuzzTicket reads its input as a ticket, and as the payload of one.
func FuzzTicket(f *testing.F) {
	f.Add([]byte(testTicket(WatchTicket).String()))
	f.Add(payloadOf(f, testTicket(PlayerTicket)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, text := range []string{string(data), tickettext.Encode("watch", data), tickettext.Encode("player", data)} {
			ticket, err := ParseTicket(text)
			if err != nil {
				wantError(t, err, ErrInvalid)
				continue
			}
			// An address that has no text form is dropped when the ticket is written.
			again, err := ParseTicket(ticket.String())
			again.host.Addrs = ticket.host.Addrs
			if err != nil || !reflect.DeepEqual(again, ticket) || ticket.Delay() < minDelay || ticket.terms.lead > ticket.Delay()/2 {
				t.Fatalf("a ticket with the terms %+v is read back with %+v, %v", ticket.terms, again.terms, err)
			}
		}
	})
}
