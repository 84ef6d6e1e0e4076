package archive

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// testArchive records "a" to "d" in four blocks, and archives those of keep.
func testArchive(t testing.TB, keep blocks.Set, reason string, events ...*pb.Event) []byte {
	t.Helper()
	play, err := blocks.NewPlay(blocks.Opening{Match: tickettest.Terms.ID, Seat: "ann", Interval: tickettest.Terms.Interval}, tickettest.SeatKey, [32]byte{1})
	testkit.Check(t, err)
	chain, err := play.HolderChain([32]byte{1})
	testkit.Check(t, err)
	reader, err := blocks.NewReader(play)
	testkit.Check(t, err)
	w, err := blocks.NewWriter(reader, tickettest.SeatKey, chain, keys.Secret{3})
	testkit.Check(t, err)
	archived := &blocks.ArchivedPlay{Play: play, Secret: keys.Secret{3}}
	archived.Link, _ = chain.Link(4)
	archived.Blocks = func(yield func(*blocks.Block, error) bool) {
		for i, c := range []byte("abcd") {
			testkit.Check(t, w.Write(blocks.Record{Data: []byte{c}}))
			if c == 'd' {
				w.End(reason)
			}
			b, _ := w.Cut(func() time.Duration { return time.Duration(i+1) * tickettest.Terms.Interval })
			if keep.Has(b.Number) && !yield(b, nil) {
				return
			}
		}
	}
	var file bytes.Buffer
	manifest := pb.Marshal(&pb.Manifest{Terms: tickettest.Terms.Encode(), Round: 2, Plays: []*pb.PlayHistory{{Known: 4, Events: events}}})
	testkit.Check(t, blocks.WriteArchive(&file, tickettest.HostKey, manifest, archived))
	return file.Bytes()
}

func openArchiveFile(t *testing.T, dir string, file []byte) (*Archive, error) {
	path := filepath.Join(dir, "round.dcast")
	testkit.Check(t, errors.Join(os.RemoveAll(path), os.WriteFile(path, file, 0o600)))
	return Open(path)
}

// exported returns an archive's bytes, after checking that its report tells of the same.
func exported(t *testing.T, a *Archive) (string, error) {
	t.Helper()
	var out bytes.Buffer
	err := a.Export(&out)
	report, verifyErr := a.Verify()
	if verifyErr != nil && !errors.Is(verifyErr, fault.ErrIncomplete) && errors.Is(err, fault.ErrIncomplete) {
		return out.String(), verifyErr // it also checks the blocks after the one that Export stopped at
	}
	if fmt.Sprint(err) != fmt.Sprint(verifyErr) {
		t.Fatalf("Export gives %v, and Verify %v", err, verifyErr)
	}
	if (err == nil || errors.Is(err, fault.ErrIncomplete)) &&
		(report.Bytes != uint64(out.Len()) || report.SHA256 != fmt.Sprintf("%x", sha256.Sum256(out.Bytes())) || (report.Problem == "") != (err == nil)) {
		t.Fatalf("the report on %q, %v is %+v", out.Bytes(), err, report)
	}
	return out.String(), err
}

func TestArchiveIsWholeOrTold(t *testing.T) {
	all := blocks.Span(1, 4)
	for name, c := range map[string]struct {
		file          []byte
		want, problem string
	}{
		"whole":         {testArchive(t, all, ""), "abcd", ""},
		"with a hole":   {testArchive(t, all.Minus(blocks.Span(2, 3)), ""), "a", "a hole after block 1 (10s, 1 bytes); missing: blocks 2-3"},
		"cut short":     {testArchive(t, blocks.Span(1, 2), ""), "ab", "missing: block 3 to the end"},
		"with no block": {testArchive(t, blocks.Set{}, ""), "", "missing: block 1 to the end"},
		"stopped early": {testArchive(t, all, "the game\ncrashed"), "abcd", "before the game ended: the game crashed"},
		"with a fork":   {testArchive(t, all, "", &pb.Event{Kind: "conflict", Blocks: blocks.Span(3, 3).Pack()}), "ab", "two different blocks numbered 3"},
	} {
		t.Run(name, func(t *testing.T) {
			a, err := openArchiveFile(t, t.TempDir(), c.file)
			testkit.Check(t, err)
			defer func() { testkit.Check(t, a.Close()) }()
			got, err := exported(t, a)
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if c.problem == "" {
				testkit.Check(t, err)
			} else {
				testkit.WantError(t, err, fault.ErrIncomplete, "round 2 of ann", c.problem)
			}
		})
	}
}

func TestArchiveCheckHost(t *testing.T) {
	a, err := openArchiveFile(t, t.TempDir(), testArchive(t, blocks.Span(1, 4), ""))
	testkit.Check(t, err)
	defer func() { testkit.Check(t, a.Close()) }()
	ticket := tickettest.Ticket(ticket.Watch)
	testkit.Check(t, a.CheckHost(ticket))
	ticket.Terms.ID[0]++
	testkit.WantError(t, a.CheckHost(ticket), nil, `of the match "Grand final"`)
	ticket.Host.Key = ed25519.PublicKey(tickettest.SeatKey[ed25519.SeedSize:])
	testkit.WantError(t, a.CheckHost(ticket), nil, "another host")
}

// FuzzArchive signs its input, as anybody can.
func FuzzArchive(f *testing.F) {
	dir := f.TempDir()
	for _, file := range [][]byte{
		testArchive(f, blocks.Span(1, 4), "", &pb.Event{Kind: "release", Blocks: []uint64{3, 1}, DurationMs: 180_000}),
		testArchive(f, blocks.Span(1, 1).Union(blocks.Span(3, 3)), "", &pb.Event{Kind: "conflict", Blocks: []uint64{1, 1}}),
	} {
		f.Add(file[:len(file)-ed25519.SignatureSize])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		hash := sha256.Sum256(body)
		a, err := openArchiveFile(t, dir, slices.Concat(body, ed25519.Sign(tickettest.HostKey, append([]byte("delaycast/1/archive"), hash[:]...))))
		if err != nil {
			testkit.WantError(t, err, nil, "round.dcast")
			return
		}
		defer func() { testkit.Check(t, a.Close()) }()
		if got, err := exported(t, a); len(got) > 4 || got != "abcd"[:len(got)] || err == nil && got != "abcd" {
			t.Fatalf("the host makes the seat say %q, with %v", got, err)
		}
	})
}
