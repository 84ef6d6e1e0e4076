package slippi

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/gametest"
	"github.com/delaycast/delaycast/node/games/slippi/slippitest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var duel = slippitest.Game{Seed: 1, Frames: 300}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A recording is a play, and then a round that comes as fast as it is read.
type recording struct {
	records []node.Record
	id      []byte
	opened  bool
	ended   error
}

func (r *recording) WriteRecord(record node.Record) error {
	r.records = append(r.records, record)
	return nil
}

func (*recording) SetPaused(bool) {}
func (r *recording) Close() error { return r.CloseWithError(nil) }

func (r *recording) CloseWithError(reason error) error {
	r.ended = reason
	return nil
}

func (r *recording) Next() (record node.Record, _ error) {
	if len(r.records) == 0 && r.ended != nil {
		return record, incomplete(r.ended)
	} else if len(r.records) == 0 {
		return record, io.EOF
	}
	record, r.records = r.records[0], r.records[1:]
	return record, nil
}

func (r *recording) body() (body []byte) {
	for _, record := range r.records {
		if record.Section == node.Body {
			body = append(body, record.Data...)
		}
	}
	return body
}

// joined returns the round that follows another seat once so many records of the body are out.
func (r *recording) joined(other *recording, count int) *recording {
	after := func(records []node.Record) int {
		at := 0
		for left := count; left > 0; at++ {
			if records[at].Section == node.Body {
				left--
			}
		}
		return at
	}
	return &recording{records: slices.Concat(r.records[:after(r.records)], other.records[after(other.records):])}
}

func replay(t *testing.T, file []byte, speed float64) (*recording, error) {
	r := new(recording)
	return r, Game{}.Replay(t.Context(), bytes.NewReader(file), speed, gametest.Seat(func(id []byte) (games.Play, error) {
		r.id, r.opened = id, true
		return r, nil
	}))
}

func recorded(t *testing.T, file []byte) *recording {
	t.Helper()
	r, err := replay(t, file, 1e9)
	check(t, err)
	return r
}

// An editableFile fails if it has had a length while it grows.
type editableFile struct{ bytes.Buffer }

func (*editableFile) CanEdit() bool { return true }

func (f *editableFile) Rewrite(offset uint64, data []byte) error {
	if binary.BigEndian.Uint32(f.Bytes()[lengthAt:]) != 0 {
		return errors.New("the growing file had a length")
	}
	copy(f.Bytes()[offset:], data)
	return nil
}

func exported(t *testing.T, round games.Round) []byte {
	t.Helper()
	var file editableFile
	check(t, Game{}.Export(&file, round))
	return file.Bytes()
}

// withoutRollbacks returns a file as the other player would have it, had that guessed every input.
func withoutRollbacks(file []byte) []byte {
	var starts [][2]int
	s := scanner{onFrame: func(frame int64, at uint64) {
		if file[at] == frameStart {
			starts = append(starts, [2]int{int(frame), int(at)})
		}
	}}
	_, _ = s.scan(file) // the caller has read it
	kept, end, before := [][]byte{}, len(file), int(s.frames)
	for _, start := range slices.Backward(starts) {
		if start[0] < before {
			kept, before = append(kept, file[start[1]:end]), start[0]
		}
		end = start[1]
	}
	kept = append(kept, file[:end])
	slices.Reverse(kept)
	return slippitest.File(kept)
}

func checkJoins(t *testing.T, ours, theirs []byte, step int) {
	t.Helper()
	a, b := recorded(t, ours), recorded(t, theirs)
	if !bytes.Equal(a.id, b.id) || !bytes.Equal(a.body(), b.body()) {
		t.Fatal("the two copies do not agree")
	}
	want, err := slippitest.Frames(ours)
	check(t, err)
	for count := 0; count < len(a.records)/2; count += step {
		for _, round := range []*recording{a.joined(b, count), b.joined(a, count)} {
			if got, err := slippitest.Frames(exported(t, round)); err != nil || !slices.Equal(got, want) {
				t.Fatalf("joined after %d samples, it has %d frames that are not the game's %d: %v", count, len(got), len(want), err)
			}
		}
	}
}

func TestTwoCopiesJoinAnywhere(t *testing.T) {
	checkJoins(t, slippitest.File(duel.Writes(1)), slippitest.File(duel.Writes(2)), 1)
}

func TestRealReplays(t *testing.T) {
	for _, path := range testkit.Replays(t, "slippi/*.slp") {
		file, err := os.ReadFile(path)
		check(t, err)
		r, err := replay(t, file, 1e9)
		var copied editableFile
		if failed := (Game{}).Export(&copied, r); !r.opened || (failed == nil) != (err == nil) || !bytes.Equal(copied.Bytes(), file) {
			t.Fatalf("%s comes out as %d of %d bytes: %v, %v", path, copied.Len(), len(file), err, failed)
		}
		scan, _ := new(scanner).scan(file)
		t.Log(path, scan.Details, err)
		if other := withoutRollbacks(file); len(other) < len(file) {
			checkJoins(t, file, other, 1+len(file)/30_000)
		}
	}
}

func TestReplayIsWholeOnlyWithItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writes, began := duel.Writes(1), time.Now()
		whole := slippitest.File(writes)
		if r, err := replay(t, whole, 2); err != nil || r.ended != nil || time.Since(began).Round(100*time.Millisecond) != 2500*time.Millisecond || !bytes.Equal(exported(t, r), whole) {
			t.Errorf("5 s of play at twice the pace took %v: %v", time.Since(began), err)
		}
		for _, file := range [][]byte{slices.Concat(writes...)[:9001], slippitest.File(append(writes[:50:50], slippitest.Metadata(1)))} {
			if r, err := replay(t, file, 1); !errors.Is(err, node.ErrIncomplete) || r.ended == nil || len(r.body()) == 0 {
				t.Errorf("a game without its end gives %v, and its play %v", err, r.ended)
			}
		}
	})
}

func TestDamageIsRefusedByItsPlace(t *testing.T) {
	writes := duel.Writes(1)
	file, first := slippitest.File(writes), len(writes[0])
	end := len(file) - len(slippitest.Metadata(1))
	changed := func(at int, text string) []byte { return slices.Concat(file[:at], []byte(text), file[at+len(text):]) }
	endless := slices.Concat(writes[0], bytes.Repeat(writes[0][first-301:], maxAside/300))
	for want, file := range map[string][]byte{
		"at byte 0, it does not start":                        []byte("PK"),
		"at byte 15, the table":                               changed(16, "\x03"),
		"at byte 38, the game's start":                        changed(38, "\x37"),
		"at byte 500, it is cut short":                        writes[0][:500],
		"at byte 5000, it is cut short":                       file[:5000],
		"at byte 38, an event goes beyond":                    changed(11, "\x00\x00\x01\x00"),
		"after byte 38, it has no new frame":                  endless,
		fmt.Sprintf("at byte %d, event 0x0", first):           changed(first, "\x00"),
		fmt.Sprintf("at byte %d, frame 2147483525", first):    changed(first+1, "\x7f"),
		fmt.Sprintf("at byte %d, its metadata", end+2):        changed(end+2, "x"),
		fmt.Sprintf("at byte %d, it is cut short in", end+12): file[:end+12],
	} {
		if r, err := replay(t, file, 1e9); !errors.Is(err, node.ErrInvalid) || !strings.Contains(err.Error(), want) || r.opened {
			t.Errorf("got %v, want %q and no play", err, want)
		}
	}
}

func TestDetailsAndID(t *testing.T) {
	start := duel.Writes(1)[0]
	plain, _ := new(scanner).scan(start)
	event := start[38:]
	event[teamsAt], event[stageAt+1] = 1, 200
	for i, port := range [][3]byte{{2, 0, 1}, {9, 0, 0}, {25, 1, 1}, {30, 0, 0}} {
		at := portsAt + i*portSize
		event[at], event[at+1], event[at+teamAt] = port[0], port[1], port[2]
	}
	doubles, _ := new(scanner).scan(start)
	if got := fmt.Sprint(doubles.Details); got != "map[characters:Fox and Ganondorf vs Marth and character 30 stage:stage 200]" {
		t.Errorf("got %s", got)
	}
	event[sessionEnd-1]++
	if tiebreak, _ := new(scanner).scan(start); bytes.Equal(plain.GameID, doubles.GameID) || bytes.Equal(doubles.GameID, tiebreak.GameID) {
		t.Error("two games have one id")
	}
}

// However a file comes, the same is found in it.
func FuzzScanner(f *testing.F) {
	f.Add(slippitest.File(slippitest.Game{Frames: 20}.Writes(1)), uint8(6))
	f.Fuzz(func(t *testing.T, file []byte, size uint8) {
		want, wantErr := new(scanner).scan(file)
		var s scanner
		got, err := s.scan(nil)
		var body []node.Span
		for piece := range slices.Chunk(file, 1+int(size)) {
			if got, err = s.scan(piece); err != nil {
				break
			}
			body = append(body, got.Body...)
		}
		if err == nil {
			got.Body = body
		}
		if fmt.Sprint(got, err) != fmt.Sprint(want, wantErr) {
			t.Fatalf("in pieces: %v, %v; at once: %v, %v", got, err, want, wantErr)
		}
		var end uint64
		for _, span := range want.Body {
			if span.From < end || span.To <= span.From || span.To > uint64(len(file)) {
				t.Fatalf("%v follows byte %d of %d", span, end, len(file))
			}
			end = span.To
		}
	})
}
