package faf

import (
	"bytes"
	"io"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
	"github.com/delaycast/delaycast/node/games/internal/tape"
)

// Format is that of a .scfareplay file.
var Format = games.Format{Name: "faf", Title: "Forged Alliance", Extension: ".scfareplay", Is: isReplay, Read: readReplay}

func isReplay(head []byte) bool { return bytes.HasPrefix(head, []byte(fafstream.Magic)) }

func readReplay(file []byte) (*games.Replay, error) {
	t, scanner := tape.New(file), fafstream.NewScanner(bytes.NewReader(file))
	head, err := scanner.Head()
	if err != nil {
		return nil, err
	}
	t.At = len(head)
	t.Write(t.At, 0)
	for now := time.Duration(0); t.Err == nil; {
		command, err := scanner.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		if command.Advances() {
			t.Frame()
		}
		t.At += len(command.Data)
		t.Write(t.At, now)
		now += command.Step
	}
	return t.Replay()
}
