package matchlog

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/pb"
)

var (
	seatKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{4}, 32))
	hostKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{5}, 32))
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(t testing.TB, m proto.Message) []byte {
	t.Helper()
	b, err := proto.Marshal(m)
	check(t, err)
	return b
}

func newLog() *Log { return New([16]byte{6}, hostKey.Public().(ed25519.PublicKey), func([]Fact) {}) }

// appendTo returns what the host would save.
func appendTo(t testing.TB, g *Log, branch *Branch, facts []Fact) (saved Entry) {
	t.Helper()
	_, err := g.Append(hostKey, branch, facts, func(e Entry) error {
		saved = e
		return nil
	})
	check(t, err)
	return saved
}

// download takes from a log what follows d, page by page.
func download(t testing.TB, d *Download, from *Log) *Download {
	t.Helper()
	for {
		page := from.After(d.Tip.Head)
		moved, err := d.Add(page.Entries)
		if check(t, err); len(page.Entries) > PageSize {
			t.Fatalf("a page has %d entries", len(page.Entries))
		}
		if !moved || !page.More {
			return d
		}
	}
}

func signEntry(t testing.TB, g *Log, key ed25519.PrivateKey, body []byte) []byte {
	return encode(t, &pb.SignedEntry{Body: body, Signature: ed25519.Sign(key, g.signedPart(body))})
}

// entryBody encodes an entry whose facts are written as "key=value".
func entryBody(t testing.TB, number uint64, snapshot bool, facts ...string) []byte {
	entry := &pb.Entry{Version: entryVersion, Number: number, Snapshot: snapshot}
	for _, fact := range facts {
		key, value, _ := strings.Cut(fact, "=")
		entry.Facts = append(entry.Facts, &pb.Fact{Key: key, Value: []byte(value)})
	}
	return encode(t, entry)
}

func listFacts(g *Log) string {
	facts := g.facts.sorted()
	var list []string
	for _, f := range facts {
		list = append(list, f.Key+"="+string(f.Value))
	}
	return strings.Join(list, " ")
}
