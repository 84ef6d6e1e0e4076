package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var now = time.Unix(1_800_000_000, 0)

func testState(plays int) (*pb.MatchState, []*pb.MatchEvent) {
	state := &pb.MatchState{
		Terms: tickettest.Terms.Encode(), Secret: make([]byte, 32), Seats: []*pb.Seat{{Name: "ann", Key: make([]byte, 32)}}, ClosedUnixMs: 5, Public: true,
		Awaits: []*pb.Recorded{{Block: 3}}, Recorders: []*pb.Recorder{{Seat: "ann", Run: 7}}, CastGames: []*pb.RoundFact{{Number: 2}},
	}
	var events []*pb.MatchEvent
	for i := range plays {
		state.Plays = append(state.Plays, &pb.PlayEntry{Id: fmt.Appendf(nil, "%032d", i), Seat: "ann", Round: uint32(i + 1)})
		state.Log = append(state.Log, fmt.Appendf(nil, "%0200d", i))
		events = append(events, &pb.MatchEvent{Number: uint64(i + 1), Text: fmt.Sprint("event ", i)})
	}
	return state, events
}

// readAll returns what a folder holds, in the shape of format 1.
func readAll(dir string) (*pb.MatchState, Contents, error) {
	s, _, err := Open(dir, now)
	if err != nil {
		return nil, Contents{}, err
	}
	c, err := s.Load()
	state := proto.CloneOf(s.Head())
	state.Plays, state.Log, state.Recorders, state.CastGames = inOrder(c.Plays), c.Log, inOrder(c.Recorders), inOrder(c.CastGames)
	return state, c, errors.Join(err, s.Close(nil))
}

func sameEvents(a, b []*pb.MatchEvent) bool {
	return proto.Equal(&pb.MatchEvents{Events: a}, &pb.MatchEvents{Events: b})
}

func writeFormat1(t *testing.T, state *pb.MatchState, events []*pb.MatchEvent) string {
	dir := t.TempDir()
	testkit.Check(t, statefile.Save(filepath.Join(dir, File), state))
	testkit.Check(t, statefile.Save(filepath.Join(dir, oldEvents), &pb.MatchEvents{Events: events}))
	return dir
}

// Each case is what a crash leaves at one point of the migration.
func TestMigrationSurvivesACrashAtAnyPoint(t *testing.T) {
	want, events := testState(40)
	finished := t.TempDir()
	testkit.Check(t, replace(finished, want, events))
	store, err := os.ReadFile(filepath.Join(finished, File))
	testkit.Check(t, err)
	for name, left := range map[string]map[string][]byte{
		"before it":                {},
		"with the new file empty":  {".state.new": {}},
		"with half the new file":   {".state.new": store[:len(store)/8]},
		"just before the rename":   {".state.new": store},
		"before the events' going": {File: store},
	} {
		dir := writeFormat1(t, want, events)
		for file, data := range left {
			testkit.Check(t, os.WriteFile(filepath.Join(dir, file), data, 0o600))
		}
		for range 2 {
			got, c, err := readAll(dir)
			if files, _ := os.ReadDir(dir); err != nil || !proto.Equal(got, want) || !sameEvents(c.Events, events) || len(files) != 1 {
				t.Errorf("%s: %v, with %d events and the files %v", name, err, len(c.Events), files)
			}
		}
	}
}

func TestDamagedEventsOfFormat1StopNoMatch(t *testing.T) {
	want, events := testState(3)
	dir := writeFormat1(t, want, events)
	testkit.Check(t, os.WriteFile(filepath.Join(dir, oldEvents), []byte("DCSTA"), 0o600))
	if got, c, err := readAll(dir); err != nil || !proto.Equal(got, want) || len(c.Events) != 1 || c.Events[0].Number != uint64(now.Unix()) {
		t.Errorf("got the events %v, %v", c.Events, err)
	}
}

func TestUnreadableStateOfFormat1KeepsItsEvents(t *testing.T) {
	want, events := testState(3)
	dir := writeFormat1(t, want, events)
	testkit.Check(t, os.WriteFile(filepath.Join(dir, File), []byte("damaged"), 0o600))
	_, _, err := readAll(dir)
	testkit.WantError(t, err, nil, "restore it")
	testkit.Check(t, statefile.Save(filepath.Join(dir, File), want))
	if _, c, err := readAll(dir); err != nil || !sameEvents(c.Events, events) {
		t.Errorf("got the events %v, %v", c.Events, err)
	}
}

func TestLaterFormatIsRefusedByName(t *testing.T) {
	state, _ := testState(1)
	dir := t.TempDir()
	testkit.Check(t, Create(dir, state))
	db, err := openBolt(filepath.Join(dir, File), false)
	testkit.Check(t, err)
	testkit.Check(t, errors.Join(db.Update(func(tx *bolt.Tx) error { return put(tx, headBucket, versionKey, []byte(numberKey(3))) }), db.Close()))
	_, _, err = readAll(dir)
	if _, ok := errors.AsType[*blocks.VersionError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestSummaryLastsUntilTheNextWrite(t *testing.T) {
	state, _ := testState(1)
	dir := t.TempDir()
	testkit.Check(t, Create(dir, state))
	s, _, err := Open(dir, now)
	testkit.Check(t, err)
	for _, writes := range []bool{false, true} {
		_, err = s.Load()
		testkit.Check(t, errors.Join(err, s.Close(&pb.Summary{WatchTicket: "kept"})))
		_, err = s.Load()
		if testkit.Check(t, err); writes {
			testkit.Check(t, s.update(func(tx *bolt.Tx) error { return new(Batch).write(tx, nil) }))
		}
		testkit.Check(t, s.Close(nil))
		if summary, err := s.Summary(); err != nil || (summary == nil) != writes {
			t.Errorf("after a write (%v) the summary is %v, %v", writes, summary, err)
		}
	}
}

// checkDamage fails unless a damaged file gives what was stored, or says that it is damaged.
func checkDamage(t *testing.T, dir string, file []byte, want *pb.MatchState, events []*pb.MatchEvent) (told bool) {
	path := filepath.Join(dir, File)
	testkit.Check(t, errors.Join(os.RemoveAll(path), os.WriteFile(path, file, 0o600)))
	got, c, err := readAll(dir)
	if err != nil {
		testkit.WantError(t, err, nil, path, "restore it")
	} else if !proto.Equal(got, want) || !c.EventsLost && !sameEvents(c.Events, events) {
		t.Fatalf("a damaged store reads as another, with %d plays and %d events", len(got.Plays), len(c.Events))
	}
	return err != nil || c.EventsLost
}

func testFile(t testing.TB, plays int) (file []byte, state *pb.MatchState, events []*pb.MatchEvent) {
	state, events = testState(plays)
	dir := t.TempDir()
	testkit.Check(t, replace(dir, state, events))
	file, err := os.ReadFile(filepath.Join(dir, File))
	testkit.Check(t, err)
	return bytes.TrimRight(file, "\x00"), state, events
}

func TestDamageIsToldAndNeverMisread(t *testing.T) {
	const flips = 400
	file, want, events := testFile(t, 60)
	dir, random, told := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
	for range flips {
		damaged := append(bytes.Clone(file), make([]byte, 2*pageSize)...)
		if damaged[random.IntN(len(file))] ^= 1 << random.IntN(8); checkDamage(t, dir, damaged, want, events) {
			told++
		}
	}
	for _, size := range []int{0, 10, pageSize, 5 * pageSize, len(file) / 2} {
		if !checkDamage(t, dir, file[:size], want, events) {
			t.Errorf("a store cut to %d bytes is read", size)
		}
	}
	if told < flips/2 {
		t.Errorf("only %d of %d flips were noticed", told, flips)
	}
}
