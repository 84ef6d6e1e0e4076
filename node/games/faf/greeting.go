package faf

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The sides of the protocol, as a greeting starts.
const (
	writerSide = "P/"
	readerSide = "G/"
)

const maxGreeting = 1024

// readGreeting reads "SIDE/ID/NAME" and a NUL, and returns the game's id. It returns
// [io.EOF] for a game that left without a word, as one does that quits its lobby.
func readGreeting(r *bufio.Reader, side string) (id string, _ error) {
	var text []byte
	for {
		b, err := r.ReadByte()
		switch at := len(text); {
		case err == io.EOF && at > 0:
			return "", fmt.Errorf("at byte %d, the greeting is cut short", at)
		case err != nil:
			return "", err
		case at < len(side) && b != side[at]:
			return "", fmt.Errorf("at byte %d, the greeting does not start with %s: "+
				"a player's game needs /savereplay and a spectator's /replay", at, side)
		case at == maxGreeting:
			return "", fmt.Errorf("at byte %d, the greeting is too long", at)
		case b == 0:
			return gameID(string(text[len(side):]))
		}
		text = append(text, b)
	}
}

func gameID(path string) (string, error) {
	digits, _, named := strings.Cut(path, "/")
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || !named {
		return "", fmt.Errorf("at byte %d, the greeting has no game number and name: "+
			"give the game gpgnet://HOST:PORT/NUMBER/NAME.SCFAreplay", len(writerSide))
	}
	return strconv.FormatUint(n, 10), nil
}
