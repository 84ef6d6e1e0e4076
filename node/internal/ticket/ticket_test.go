package ticket_test

import (
	"encoding/binary"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/node/internal/tickettext"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func asUTF16(order binary.AppendByteOrder, text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func payloadOf(t testing.TB, read ticket.Ticket) []byte {
	_, payload, err := tickettext.Decode(read.String())
	testkit.Check(t, err)
	return payload
}

func TestParseTicketInAllItsForms(t *testing.T) {
	for _, want := range []ticket.Ticket{tickettest.Ticket(ticket.Watch), tickettest.Ticket(ticket.Player), tickettest.Ticket(ticket.Relay)} {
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
			"with an unknown field":   tickettext.Encode(string(want.Kind), append(payloadOf(t, want), 15<<3, 1)),
			"with an unknown address": tickettext.Encode(string(want.Kind), append(payloadOf(t, want), 2<<3|2, 2, 0xff, 0x7f)),
		} {
			if got, err := ticket.Parse(given); err != nil || !reflect.DeepEqual(got, want) || !tickettext.HasPrefix(given) {
				t.Errorf("a %s ticket %s: %v", want.Kind, form, err)
			}
		}
	}
}

func TestCutOrMistypedTicket(t *testing.T) {
	text := tickettest.Ticket(ticket.Player).String()
	for at := range len(text) {
		if at > 0 {
			_, err := ticket.Parse(text[:at])
			testkit.WantError(t, err, fault.ErrInvalid, "cut short")
		}
		for _, c := range []byte{'a', 'b', '7', '0'} {
			if c != text[at] {
				_, err := ticket.Parse(text[:at] + string(c) + text[at+1:])
				testkit.WantError(t, err, fault.ErrInvalid)
			}
		}
	}
	if !tickettext.HasPrefix(text[:20]) || tickettext.HasPrefix("watch.ticket") {
		t.Error("a cut ticket cannot be told from a file's name")
	}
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
		"a long seat key":     func(m *pb.Ticket) { m.Seat.Key = tickettest.SeatKey },
	} {
		t.Run(name, func(t *testing.T) {
			var m pb.Ticket
			testkit.Check(t, proto.Unmarshal(payloadOf(t, tickettest.Ticket(ticket.Player)), &m))
			change(&m)
			_, err := ticket.Parse(tickettext.Encode("player", pb.Marshal(&m)))
			testkit.WantError(t, err, fault.ErrInvalid, "make no sense")
		})
	}
}

// FuzzTicket reads its input as a ticket, and as the payload of one.
func FuzzTicket(f *testing.F) {
	f.Add([]byte(tickettest.Ticket(ticket.Watch).String()))
	f.Add(payloadOf(f, tickettest.Ticket(ticket.Player)))
	f.Add(payloadOf(f, tickettest.OfTournament(ticket.Watch)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, text := range []string{string(data), tickettext.Encode("watch", data), tickettext.Encode("player", data), tickettext.Encode("tournamentwatch", data)} {
			read, err := ticket.Parse(text)
			if err != nil {
				testkit.WantError(t, err, fault.ErrInvalid)
				continue
			}
			// An address that has no text form is dropped when the ticket is written.
			again, err := ticket.Parse(read.String())
			again.Host.Addrs = read.Host.Addrs
			if err != nil || !reflect.DeepEqual(again, read) || read.Delay() < time.Second || read.Terms.Lead > read.Delay()/2 {
				t.Fatalf("a ticket with the terms %+v is read back with %+v, %v", read.Terms, again.Terms, err)
			}
		}
	})
}

func TestTicketWhoseKindDoesNotFit(t *testing.T) {
	watch := payloadOf(t, tickettest.Ticket(ticket.Watch))
	_, err := ticket.Parse(tickettext.Encode("referee", watch))
	testkit.WantError(t, err, fault.ErrInvalid, `"referee"`, "upgrade")
	_, err = ticket.Parse(tickettext.Encode("player", watch))
	testkit.WantError(t, err, fault.ErrInvalid, "make no sense")
}
