package player

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"testing"
)

func TestReasonNamesNoAddressOrPath(t *testing.T) {
	home := &net.TCPAddr{IP: net.IPv4(203, 0, 113, 5), Port: 4000}
	for _, cause := range []error{
		&net.OpError{Op: "read", Net: "tcp", Source: home, Addr: home, Err: io.ErrUnexpectedEOF},
		&fs.PathError{Op: "read", Path: "/home/alice/game.rep", Err: io.ErrUnexpectedEOF},
		io.ErrUnexpectedEOF,
	} {
		if got := publicReason(fmt.Errorf("copying the game: %w", cause)); got != "copying the game: unexpected EOF" {
			t.Errorf("spectators are told %q", got)
		}
	}
}
