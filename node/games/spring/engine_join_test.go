package spring

import (
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// A realServer is a spring-dedicated whose script has the spectator "bot".
type realServer struct {
	install
	*task
	address string
}

func startServer(t *testing.T, port int, changes ...string) realServer {
	script := strings.NewReplacer(append(changes, "8452", fmt.Sprint(port), "8451", "0",
		"[TEAM0]", "[PLAYER2] { Name=bot; Password=pw-bot; Spectator=1; } [TEAM0]")...).Replace(string(must(os.ReadFile("testdata/game/host.txt"))))
	s := realServer{install: newInstall(t, "dedicated"), address: fmt.Sprint("127.0.0.1:", port)}
	s.task = s.run(t, "script.txt", []byte(script))
	s.says(t, "Server started on port")
	return s
}

func (s realServer) says(t *testing.T, text string) {
	t.Helper()
	testkit.Eventually(t, 3*patience, text, func() bool { return strings.Contains(s.output(), text) })
}

func (s realServer) bot(version string) games.CaptureConfig {
	return games.CaptureConfig{Join: s.address, Name: "bot", Password: "pw-bot", Version: version}
}

// A mime is a player that loads at once and simulates nothing.
type mime struct {
	*peer
	conn *conn
}

func (s realServer) mime(t *testing.T, name string) mime {
	m := mime{conn: &conn{}}
	m.peer = newPeer(t, func(c *conn, message []byte) {
		if message[0] == springmsg.SetPlayer {
			c.Write(springmsg.Short(springmsg.PlayerName, message[1:], springmsg.Text(name)))
		}
	})
	m.conn.Write(springmsg.Hello{Name: name, Password: "pw-" + name, Version: springmsg.VersionOf(*engineVersion)}.Bytes())
	m.conn.splitter.BareDump = true
	m.do(func() { m.conns[netip.MustParseAddrPort(s.address)] = m.conn })
	m.await(t, 1, springmsg.SetPlayer)
	return m
}

func (m mime) quit(t *testing.T, last ...byte) {
	m.do(func() { m.conn.Write(append(last, springmsg.Long(springmsg.Quit, springmsg.Text(""))...)) })
	testkit.Eventually(t, patience, "the goodbye", func() (delivered bool) {
		m.do(func() { delivered = m.conn.Delivered() })
		return delivered
	})
	m.stop()
}

func TestJoiningARealServer(t *testing.T) {
	if !isolated(t) {
		return
	}
	version := *engineVersion
	t.Run("nobody comes", func(t *testing.T) {
		t.Parallel()
		var seat fakeSeat
		s := startServer(t, 9001)
		capture(t, s.bot(version), seat.open)
		if err := s.wait(t, 45*time.Second); err != nil || seat.count() > 0 || version != "" && strings.Contains(s.output(), "Connection established") {
			t.Errorf("it joined, or made %d plays: %v", seat.count(), err)
		}
	})
	t.Run("a wrong version comes first", func(t *testing.T) {
		t.Parallel()
		s := startServer(t, 9002)
		bot := capture(t, s.bot(version+"-other"), nil)
		time.Sleep(6 * time.Second)
		alice := s.mime(t, "alice")
		if version != "" { // without one, a player gives no sign and the recorder goes on waiting
			wantError(t, bot.wait(t, patience), "ignores the version")
		}
		s.mime(t, "bob")
		lines := count(alice.received(), springmsg.SystemText)
		if t.Logf("a player got %d lines in all", lines); lines > 35 {
			t.Error("that is a flood")
		}
	})
	t.Run("another engine", func(t *testing.T) {
		t.Parallel()
		s := startServer(t, 9003)
		wantError(t, capture(t, s.bot("104.0"), nil).wait(t, patience), "Wrong network version")
		s.mime(t, "alice")
	})
	t.Run("a whole game and an abandoned one", func(t *testing.T) {
		t.Parallel()
		var seat fakeSeat
		capture(t, realServer{address: "127.0.0.1:9004"}.bot(version), seat.open)
		for round, last := range [][]byte{springmsg.Short(springmsg.GameOver, []byte{0, 0}), nil} {
			s := startServer(t, 9004)
			alice, bob := s.mime(t, "alice"), s.mime(t, "bob")
			play := seat.play(t, round)
			play.reach(t, 30)
			bob.quit(t)
			play.reach(t, 120)
			t.Logf("a player got %d lines in all", count(alice.received(), springmsg.SystemText))
			alice.quit(t, last...)
			if err := s.wait(t, 15*time.Second); err != nil || strings.Contains(s.output(), "reestablished") {
				t.Errorf("the server ended with %v, or the recorder returned into its link", err)
			}
			if end := play.ending(t); (end == io.EOF) != (last != nil) || seat.count() != round+1 {
				t.Errorf("game %d ends with %v, in play %d", round, end, seat.count())
			}
		}
	})
	t.Run("the recorder is restarted", func(t *testing.T) {
		t.Parallel()
		var seat fakeSeat
		s := startServer(t, 9005)
		s.mime(t, "alice")
		s.mime(t, "bob")
		for i := range 4 {
			bot := capture(t, s.bot(version), seat.open)
			seat.play(t, i).reach(t, 30+100*i)
			bot.cancel()
			must(0, bot.wait(t, patience))
		}
		if strings.Contains(s.output(), "reestablished") {
			t.Error("it returned into its link")
		}
	})
}
