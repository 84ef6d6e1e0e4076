package nowait

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/testhost"
	"github.com/delaycast/delaycast/node"
)

func want(t *testing.T, got, kind error) {
	t.Helper()
	if !errors.Is(got, kind) {
		t.Fatalf("got %v, want %v", got, kind)
	}
}

func answer(t *testing.T, poll func() error) (err error) {
	t.Helper()
	testhost.Await(t, "an answer", func() bool { err = poll(); return err != ErrAgain })
	return err
}

func closeAndWait(o interface{ Close() }) {
	o.Close()
	for _, stopped := range closingNow() {
		<-stopped
	}
}

// slowPlayer returns a player that stays opening, as on a slow disk, until open is called.
func slowPlayer(t *testing.T, host *testhost.Host, dir string) (p *Player, open func()) {
	gate := make(chan struct{})
	stopInBackground(func() { <-gate })
	p, err := NewPlayer(host.PlayerTicket, testhost.Config(dir))
	want(t, err, nil)
	open = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(func() { open(); closeAndWait(p) })
	return p, open
}

func record(t *testing.T, p *Player, data string) *Recorder {
	t.Helper()
	r, err := p.Record("")
	want(t, err, nil)
	buffer := []byte(data)
	want(t, r.Write(node.Record{Data: buffer}), nil)
	clear(buffer) // it is the caller's again
	return r
}

func wantStored(t *testing.T, host *testhost.Host, round int, data, problem string) {
	t.Helper()
	records, report := host.Stored(round)
	if len(records) != 1 || string(records[0].Data) != data || (problem == "") != (report.Problem == "") || !strings.Contains(report.Problem, problem) {
		t.Errorf("round %d has %d records and the problem %q", round, len(records), report.Problem)
	}
}

func TestPlaysThatEndBeforeThePlayerOpensAreKeptInOrder(t *testing.T) {
	host, dir := testhost.Start(t, node.Settings{}), t.TempDir()
	host.Cut.Store(true)
	p, open := slowPlayer(t, host, dir)
	record(t, p, "first").Close()
	record(t, p, "second").Close()
	unfinished := record(t, p, "third")
	want(t, unfinished.Poll(), ErrAgain)
	want(t, p.Saved(), ErrAgain)
	if s := p.Status(); s.State != "opening" || s.Node != nil {
		t.Errorf("the status is %+v", s)
	}
	p.Close()
	want(t, unfinished.Write(node.Record{}), node.ErrIncomplete)

	last, openLast := slowPlayer(t, host, dir)
	openLast()
	open()
	want(t, answer(t, last.Saved), nil)
	want(t, last.Confirmed(), ErrAgain)
	host.Cut.Store(false)
	want(t, answer(t, last.Confirmed), nil)
	wantStored(t, host, 1, "first", "")
	wantStored(t, host, 2, "second", "")
	wantStored(t, host, 3, "third", "the player was closed")
}

func TestWhatWaitsForThePlayerIsBounded(t *testing.T) {
	host := testhost.Start(t, node.Settings{})
	file := filepath.Join(t.TempDir(), "file")
	want(t, os.WriteFile(file, nil, 0o600), nil)
	p, open := slowPlayer(t, host, file)
	first, second := record(t, p, "1"), record(t, p, "2")
	large := node.Record{Data: make([]byte, maxQueued/4)}
	for range 3 {
		want(t, first.Write(large), nil)
	}
	want(t, second.Write(large), node.ErrIncomplete)
	want(t, second.Write(node.Record{}), node.ErrIncomplete) // or there would be a hole
	for range maxUnsaved - 2 {
		record(t, p, "").Close()
	}
	if _, err := p.Record(""); err == nil {
		t.Error("any number of plays may wait")
	}

	open()
	for _, poll := range []func() error{p.Poll, p.Confirmed, first.Poll} {
		if err := answer(t, poll); err == nil || !strings.Contains(err.Error(), "cannot write in") {
			t.Errorf("a folder that is a file gives %v", err)
		}
	}
	if p.recorders.Wait(); p.queued.Load() != 0 {
		t.Errorf("%d bytes are still counted", p.queued.Load())
	}
}

func TestRefusalAfterTheCloseIsReportedByThePlayer(t *testing.T) {
	host := testhost.Start(t, node.Settings{})
	p, open := slowPlayer(t, host, t.TempDir())
	r := record(t, p, "short")
	want(t, r.Write(node.Record{Section: node.Rewrite, Offset: 9, Data: []byte("x")}), nil)
	r.Close()
	open()
	want(t, answer(t, p.Confirmed), node.ErrInvalid)
	wantStored(t, host, 1, "short", "goes beyond")
}

func TestPauseBeforeThePlayOpensReachesTheHost(t *testing.T) {
	host := testhost.Start(t, node.Settings{})
	p, open := slowPlayer(t, host, t.TempDir())
	r := record(t, p, "move")
	want(t, r.SetPaused(true), nil)
	open()
	testhost.Await(t, "two delays of blocks", func() bool { return host.Round(1).Recording.Sealed >= 10 })
	if n := host.Round(1).Recording.Released; n != 0 {
		t.Fatalf("%d keys came out in a pause", n)
	}
	want(t, r.SetPaused(false), nil)
	testhost.Await(t, "a key", func() bool { return host.Round(1).Recording.Released > 0 })
}

func TestViewerThatIsNotReadHoldsLittleAndLosesNothing(t *testing.T) {
	const count, size = 12, 256 << 10
	host := testhost.Start(t, node.Settings{})
	p, open := slowPlayer(t, host, t.TempDir())
	open()
	r, err := p.Record("")
	want(t, err, nil)
	for i := range count {
		want(t, r.Write(node.Record{Data: append(make([]byte, size-1), byte(i))}), nil)
	}
	r.Close()
	whole, _ := host.Stored(1)

	s, err := NewSpectator(host.WatchTicket, testhost.Config(t.TempDir()))
	want(t, err, nil)
	defer closeAndWait(s)
	v, err := s.Watch(node.Pick{Round: 1})
	want(t, err, nil)
	var got node.Record
	next := func() (err error) { got, err = v.Next(size); return err }
	for i := range count {
		want(t, answer(t, v.Poll), nil)
		if ahead := int(v.Status().Progress.Bytes)/size - i; ahead > 1 {
			t.Fatalf("the viewer is %d records ahead of its reader", ahead)
		}
		if want(t, answer(t, next), nil); string(got.Data) != string(whole[i].Data) {
			t.Fatalf("record %d differs", i)
		}
	}
	want(t, answer(t, next), io.EOF)
}

func TestACasterWithNoViewerLearnsThatItsTicketIsWithdrawn(t *testing.T) {
	ticket, withdraw := testhost.Start(t, node.Settings{}).Caster()
	s, err := NewSpectator(ticket, testhost.Config(t.TempDir()))
	want(t, err, nil)
	defer closeAndWait(s)
	want(t, answer(t, s.Poll), nil)
	withdraw()
	testhost.Await(t, "the refusal", func() bool { return s.Poll() != nil })
	_, _, err = s.List(0)
	want(t, err, node.ErrInvalid)
	if status := s.Status(); status.State != "failed" || !strings.Contains(status.Error, "ticket") {
		t.Errorf("the status is %q: %s", status.State, status.Error)
	}
}
