package games

import (
	"bytes"
	"io"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/fafstream"
)

const fafMagic = fafstream.Magic

func isFAF(head []byte) bool { return startsWith(head, fafMagic) }

func readFAF(file []byte) (*tape, error) {
	t, scanner := newTape(file), fafstream.NewScanner(bytes.NewReader(file))
	head, err := scanner.Head()
	if err != nil {
		return nil, err
	}
	t.at = len(head)
	t.write(t.at, 0)
	for now := time.Duration(0); t.err == nil; {
		command, err := scanner.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		if command.Advances() {
			t.frame()
		}
		t.at += len(command.Data)
		t.write(t.at, now)
		now += command.Step
	}
	return t, t.err
}
