package faf

import (
	"io"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"testing"
	"time"
)

func listenAt(t *testing.T, addr string) *net.TCPListener {
	listener, err := listen(addr)
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	check(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(patience)))
	return listener.(*net.TCPListener)
}

func acceptOne(t *testing.T, listener net.Listener) net.Conn {
	t.Helper()
	conn, err := listener.Accept()
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func expectAll(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got, err := io.ReadAll(conn); err != nil || string(got) != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

// startTee returns the game's end of a tee, whose stop is the game's exit.
func startTee(t *testing.T, client net.Listener, recorder string) *bench {
	b := &bench{log: make(logLines, 8)}
	command, finish := Tee([]string{"game", "/savereplay", "gpgnet://" + client.Addr().String() + "/7/ann.SCFAreplay", "/clan", "%"},
		recorder, slog.New(slog.NewTextHandler(b.log, nil)))
	t.Cleanup(finish)
	to, err := url.Parse(command[2])
	if check(t, err); to.Path != "/7/ann.SCFAreplay" || command[4] != "%" {
		t.Fatalf("the command is %q", command)
	}
	b.addr, b.stop = to.Host, finish
	return b
}

func TestTeeLosesNothingOfAGameThatExitsAtOnce(t *testing.T) {
	client, recorder := listenAt(t, anyPort), listenAt(t, anyPort)
	b := startTee(t, client, recorder.Addr().String())
	check(t, b.dial(t, hello+head+step+end).Close())
	b.stop()
	expectAll(t, acceptOne(t, client), hello+head+step+end)
	expectAll(t, acceptOne(t, recorder), hello+head+step+end)
}

func TestTeeGivesALateRecorderOnlyAGameThatGoesOn(t *testing.T) {
	for name, c := range map[string]struct{ played, recorded string }{
		"going on": {hello + head + step, hello + head + step},
		"over":     {hello + head + step + end, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, recorder := listenAt(t, anyPort), listenAt(t, anyPort)
			check(t, recorder.Close())
			b := startTee(t, client, recorder.Addr().String())
			game := b.dial(t, c.played)
			expect(t, acceptOne(t, client), c.played)
			b.logged(t, "No recorder")
			late := acceptOne(t, listenAt(t, recorder.Addr().String()))
			check(t, game.Close())
			expectAll(t, late, c.recorded)
		})
	}
}

func TestTeeRecordsWithoutTheClient(t *testing.T) {
	client, recorder := listenAt(t, anyPort), listenAt(t, anyPort)
	check(t, client.Close())
	b := startTee(t, client, recorder.Addr().String())
	check(t, b.dial(t, hello+head).Close())
	expectAll(t, acceptOne(t, recorder), hello+head)
	b.logged(t, "client does not get")
}

func TestTeeLeavesOtherCommandsAlone(t *testing.T) {
	for _, command := range [][]string{
		{"game", "/map", "scmp_009"}, {"game", "/replay", "gpgnet://127.0.0.1:1/7/ann.SCFAreplay"},
		{"game", "/savereplay"}, {"game", "/savereplay", `C:\replays\ann.SCFAreplay`},
	} {
		got, finish := Tee(command, anyPort, nil)
		if finish(); !slices.Equal(got, command) {
			t.Errorf("%q became %q", command, got)
		}
	}
}
