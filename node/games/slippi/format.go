package slippi

import (
	"bytes"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/tape"
)

// Format is that of a .slp file.
var Format = games.Format{Name: "slippi", Title: "Slippi", Extension: ".slp", Is: isReplay, Read: readReplay}

func isReplay(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

func timeOf(frames int64) time.Duration { return time.Duration(frames*1000/60) * time.Millisecond }

// readReplay also takes a file that Dolphin did not live to finish, which stops anywhere and has no length.
func readReplay(file []byte) (*games.Replay, error) {
	t := tape.New(file)
	var now time.Duration // the tape keeps the highest, which is right for rollback too
	s := scanner{onFrame: func(frame int64, at uint64) {
		t.At = int(at)
		t.Write(t.At, now)
		t.Frame()
		now = timeOf(frame)
	}}
	scan, err := s.scan(file)
	if err != nil {
		return nil, err
	} else if scan.Unfinished != nil && (s.declared != 0 || s.id == nil) {
		return nil, scan.Unfinished
	}
	t.Write(len(file), now)
	// A reader that finds a length in a growing file takes wrong bytes for frames.
	if s.declared != 0 {
		t.FillInLast(int(lengthAt), 4)
	}
	return t.Replay()
}
