package node

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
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
	testkit.ReadVectors(t, "..", &v)

	want := terms{id: [16]byte(v.Inputs.Match), name: "final", delay: 3 * time.Minute, lead: 30 * time.Second, interval: 10 * time.Second, grace: 2 * time.Minute, game: rawGame}
	for _, c := range v.Tickets {
		got, err := ParseTicket(c.Text)
		if c.Passes(t, err) && (got.String() != c.Text || got.terms != want || !bytes.Equal(got.secret[:], v.Inputs.Secret) ||
			got.host.Addrs[0] != "/ip4/127.0.0.1/udp/7347/quic-v1" || got.kind == PlayerTicket && !got.seatKey.Equal(testSeatKey)) {
			t.Errorf("%s: got %s, with %+v", c.Name, got, got.terms)
		}
	}
	for _, c := range v.States {
		path, identity := filepath.Join(t.TempDir(), "host.key"), &pb.Identity{}
		check(t, os.WriteFile(path, c.Bytes, 0o600))
		if c.Passes(t, statefile.Load(path, identity)) && !bytes.Equal(identity.Key, v.Inputs.Host) {
			t.Errorf("%s: got %v", c.Name, identity)
		}
	}
	watch, err := ParseTicket(v.Tickets[0].Text)
	check(t, err)
	for _, c := range v.Archives {
		if a, err := openArchiveFile(t, t.TempDir(), c.Bytes); c.Passes(t, err) {
			if got, err := exported(t, a); got != "hello world" || err != nil {
				t.Errorf("%s: got %q, %v", c.Name, got, err)
			}
			check(t, a.CheckHost(watch))
			check(t, a.Close())
		}
	}
}
