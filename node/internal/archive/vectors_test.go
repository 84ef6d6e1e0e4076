package archive

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestVectors(t *testing.T) {
	var v struct {
		Inputs           struct{ Secret, Host, Match testkit.Hex }
		States, Archives []testkit.Vector
		Tickets          []struct {
			testkit.Vector
			Text string
		}
	}
	testkit.ReadVectors(t, "../../..", &v)

	want := ticket.Terms{ID: [16]byte(v.Inputs.Match), Name: "final", Delay: 3 * time.Minute, Lead: 30 * time.Second, Interval: 10 * time.Second, Grace: 2 * time.Minute, Game: ticket.RawGame}
	for _, c := range v.Tickets {
		got, err := ticket.Parse(c.Text)
		if c.Passes(t, err) && (got.String() != c.Text || got.Terms != want || !bytes.Equal(got.Secret[:], v.Inputs.Secret) ||
			got.Host.Addrs[0] != "/ip4/127.0.0.1/udp/7347/quic-v1" || got.Kind == ticket.Player && !got.SeatKey.Equal(tickettest.SeatKey)) {
			t.Errorf("%s: got %s, with %+v", c.Name, got, got.Terms)
		}
	}
	for _, c := range v.States {
		path, identity := filepath.Join(t.TempDir(), "host.key"), &pb.Identity{}
		testkit.Check(t, os.WriteFile(path, c.Bytes, 0o600))
		if c.Passes(t, statefile.Load(path, identity)) && !bytes.Equal(identity.Key, v.Inputs.Host) {
			t.Errorf("%s: got %v", c.Name, identity)
		}
	}
	watch, err := ticket.Parse(v.Tickets[0].Text)
	testkit.Check(t, err)
	for _, c := range v.Archives {
		if a, err := openArchiveFile(t, t.TempDir(), c.Bytes); c.Passes(t, err) {
			if got, err := exported(t, a); got != "hello world" || err != nil {
				t.Errorf("%s: got %q, %v", c.Name, got, err)
			}
			testkit.Check(t, a.CheckHost(watch))
			testkit.Check(t, a.Close())
		}
	}
}
