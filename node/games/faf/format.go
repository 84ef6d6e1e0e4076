package faf

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
	"github.com/delaycast/delaycast/node/games/internal/tape"
)

// Format is that of a .scfareplay file, and Packed that of a .fafreplay file, which holds one.
var (
	Format = games.Format{Name: "faf", Title: "Forged Alliance", Extension: ".scfareplay", Is: isReplay, Read: readReplay}
	Packed = games.Format{Name: "faf", Title: "Forged Alliance Forever", Extension: ".fafreplay", Is: isPacked, Read: readPacked}
)

func isReplay(head []byte) bool { return bytes.HasPrefix(head, []byte(fafstream.Magic)) }

func isPacked(head []byte) bool {
	return bytes.HasPrefix(head, []byte("{")) && bytes.Contains(head, []byte(`"featured_mod"`))
}

func readPacked(file []byte) (*games.Replay, error) {
	file, _, err := unpack(file, maxReplay)
	if err != nil {
		return nil, err
	}
	replay, err := readReplay(file)
	if err != nil {
		return nil, fmt.Errorf("once unpacked, %w", err)
	}
	replay.Unpacked = Format.Extension
	return replay, nil
}

func readReplay(file []byte) (*games.Replay, error) {
	t, scanner := tape.New(file), fafstream.NewScanner(bytes.NewReader(file))
	head, err := scanner.Head()
	if err != nil {
		return nil, err
	}
	t.At = len(head)
	t.Write(t.At, 0)
	short := errLeft
	for now := time.Duration(0); t.Err == nil; {
		command, err := scanner.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		if command.Advances() {
			t.Frame()
		} else if command.EndsGame() {
			short = nil
		}
		t.At += len(command.Data)
		t.Write(t.At, now)
		now += command.Step
	}
	replay, err := t.Replay()
	if err == nil {
		replay.Short = short
	}
	return replay, err
}
