package spring

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/gametest"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var shutdown = springmsg.Long(springmsg.Quit, springmsg.Text("Server shutdown"))

func proxied(t *testing.T, seat gametest.Seat) (*fakeServer, *task, *peer) {
	t.Parallel()
	server := newServer(t)
	proxy := capture(t, games.CaptureConfig{Listen: "127.0.0.1:0", Server: server.address()}, seat)
	return server, proxy, newEngine(t, proxy.address(t), version)
}

func (p *fakePlay) reaches(t *testing.T, messages [][]byte) {
	t.Helper()
	want := bodyOf(messages)
	testkit.Eventually(t, patience, "the body", func() bool { return len(p.body()) >= len(want) })
	if !bytes.Equal(p.body(), want) {
		t.Fatal("the body is not the game's")
	}
}

func TestBothCapturesRecordTheSameRedactedGame(t *testing.T) {
	var player, spectator fakeSeat
	server, _, _ := proxied(t, player.open)
	game := broadcasts(1)
	server.broadcast(game[:300]...)
	player.play(t, 0).reaches(t, game[:300])
	capture(t, games.CaptureConfig{Join: server.address(), Name: "recorder", Password: "SECRET-password", Version: version.Engine}, spectator.open)
	server.await(t, 1, springmsg.PlayerName)
	server.broadcast(append(slices.Clone(game[300:]), shutdown)...)
	for _, seat := range []*fakeSeat{&player, &spectator} {
		play := seat.play(t, 0)
		play.reaches(t, game)
		records, _ := play.state()
		if play.ending(t) != io.EOF || play.id[0] != 1 || !bytes.Equal(records[0].Data, springmsg.Head(version).Data) {
			t.Errorf("the play of game %x has the head %q, and ends with %v", play.id, records[0].Data, play.ending(t))
		}
		body := strings.ToLower(string(play.body()))
		for text, want := range map[string]bool{"secret": false, "192.0.2.7": false, "8452": false, "4711": false,
			"to allies": true, "to all\x00": true, "mapname=flat": true, "host=0": true} {
			if strings.Contains(body, text) != want {
				t.Errorf("%q in the body: got %v", text, !want)
			}
		}
		if _, messages := play.decode(t); count(messages, springmsg.Team, springmsg.NewPlayer) != 1 {
			t.Error("messages for one client were recorded")
		}
	}
}

func TestARestartAndAReconnectContinueThePlay(t *testing.T) {
	var seat fakeSeat
	server, proxy, engine := proxied(t, seat.open)
	game := broadcasts(1)
	server.broadcast(game[:200]...)
	play := seat.play(t, 0)
	play.reaches(t, game[:200])

	engine.stop()
	engine = newEngine(t, proxy.address(t), version)
	engine.await(t, 1, springmsg.GameID)
	server.broadcast(game[200:400]...)
	play.reaches(t, game[:400])

	engine.stop()
	engine.do(func() { engine.move(t) })
	again := springnet.Datagram{Ack: -1, Chunks: []springnet.Chunk{{Data: springmsg.Hello{Name: "alice", Reconnect: true}.Bytes()}}}
	server.broadcast(game[400:]...)
	testkit.Eventually(t, patience, "the reconnect", func() bool {
		engine.socket.Send(again.Bytes(), netip.MustParseAddrPort(proxy.address(t)))
		time.Sleep(50 * time.Millisecond)
		return count(engine.received(), springmsg.GameOver) > 0
	})
	play.reaches(t, game)
	// No goodbye comes through, so silence has to end the play.
	if engine.stop(); play.ending(t) != io.EOF || seat.count() != 1 {
		t.Errorf("got %d plays, and the end %v", seat.count(), play.ending(t))
	}
}

func TestEachGameIsAPlayAndOnlyAFinishedOneIsWhole(t *testing.T) {
	var seat fakeSeat
	server, proxy, engine := proxied(t, seat.open)
	for i := range 2 {
		game := append(broadcasts(byte(i))[:50], []byte{springmsg.Pause, 0, 1})
		server.broadcast(game...)
		play := seat.play(t, i)
		play.reaches(t, game)
		game = append(game, []byte{springmsg.Pause, 0, 0}, []byte{springmsg.NewFrame})
		server.broadcast(game[len(game)-2:]...)
		play.reaches(t, game)
		engine.stop()
		if server.do(func() { server.history = nil }); i == 0 {
			engine = newEngine(t, proxy.address(t), version)
			engine.await(t, 1, springmsg.GameData)
		}
	}
	proxy.cancel()
	must(0, proxy.wait(t, patience))
	for _, play := range seat.plays {
		if wantError(t, play.end, "before the game was over"); len(play.pauses) < 2 || !play.pauses[0] {
			t.Errorf("got the pauses %v", play.pauses)
		}
	}
}

func TestFramesThatStopAreAPause(t *testing.T) {
	var seat fakeSeat
	server, _, _ := proxied(t, seat.open)
	game := broadcasts(1)
	server.broadcast(game[:50]...)
	play := seat.play(t, 0)
	paused := func() bool {
		play.mu.Lock()
		defer play.mu.Unlock()
		return len(play.pauses)%2 == 1
	}
	testkit.Eventually(t, patience, "the pause", paused)
	server.broadcast(game[50:]...)
	testkit.Eventually(t, patience, "its end", func() bool { return !paused() })
}

type fullPlay struct{ fakePlay }

func (*fullPlay) WriteRecord(node.Record) error { return errors.New("disk full") }

func TestNoFaultOfRecordingStopsForwarding(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"no seat", "disk full", "stuck"} {
		t.Run(fault, func(t *testing.T) {
			server, proxy, engine := proxied(t, func([]byte) (games.Play, error) {
				if fault == "disk full" {
					return &fullPlay{}, nil
				}
				if fault == "stuck" {
					<-t.Context().Done()
				}
				return nil, errors.New(fault)
			})
			server.broadcast(broadcasts(1)...)
			if engine.await(t, 1, springmsg.GameOver); fault != "stuck" {
				proxy.await(t, "level=ERROR.*"+fault)
			}
		})
	}
}

func TestBadInputIsNamedAndForwarded(t *testing.T) {
	var seat fakeSeat
	server, proxy, engine := proxied(t, seat.open)
	game := broadcasts(1)[:20]
	server.broadcast(game...)
	seat.play(t, 0).reaches(t, game)
	engine.socket.Send([]byte{0, 0, 0, 0, 0, 0, 9}, netip.MustParseAddrPort(proxy.address(t)))
	proxy.await(t, "damaged datagram.*chunk at byte 6 is cut short")
	server.broadcast([]byte{springmsg.Keyframe, 99, 0, 0, 0}, springmsg.Short(springmsg.GameOver, []byte{0}))
	engine.await(t, 1, springmsg.GameOver)
	wantError(t, seat.play(t, 0).ending(t), "of the stream, frame 99 comes where frame 5 should")
}

func TestTheOrderToDumpStateHasItsReleasesLength(t *testing.T) {
	for engine, bare := range map[string]bool{"": true, "105.1.1": true, "2025.04.01": true, "2025.04.02": false, "2025.04.08": false, "2026.01.1": false} {
		if springmsg.VersionOf(engine).BareDump() != bare {
			t.Errorf("%q: got %v", engine, !bare)
		}
	}
}

func TestAnUnusableConfigIsInvalid(t *testing.T) {
	for _, cfg := range []games.CaptureConfig{{}, {Listen: "127.0.0.1:0"}, {Join: "127.0.0.1:1"}, {Join: "127.0.0.1", Name: "x"}} {
		if err := capture(t, cfg, nil).wait(t, patience); !errors.Is(err, node.ErrInvalid) {
			t.Errorf("%+v: got %v", cfg, err)
		}
	}
}

// BenchmarkForwarding times one way of a game's datagrams, through the proxy while it
// records and straight from socket to socket, in turns.
func BenchmarkForwarding(b *testing.B) {
	server, client := must(springnet.Listen("127.0.0.1:0")), must(springnet.Listen("127.0.0.1:0"))
	defer server.Shut()
	defer client.Shut()
	var seat fakeSeat
	proxy := capture(b, games.CaptureConfig{Listen: "127.0.0.1:0", Server: server.LocalAddr().String()}, seat.open)
	hello := springnet.Datagram{Ack: -1, Chunks: []springnet.Chunk{{Data: springmsg.Hello{Name: "alice"}.Bytes()}}}
	front := netip.MustParseAddrPort(proxy.address(b))
	client.Send(hello.Bytes(), front)
	toServer, toClient := server.Arrivals(), client.Arrivals()
	routes := [2]netip.AddrPort{netip.MustParseAddrPort(client.LocalAddr().String()), (<-toServer).From}
	var link springnet.Link
	var times [2][]time.Duration
	link.Write(append(gameData(), broadcasts(1)[0]...))
	for frame := 0; b.Loop(); frame++ {
		link.Write(append(order(frame), springmsg.NewFrame))
		link.Flush(time.Now(), func(datagram []byte) {
			for i, to := range routes {
				time.Sleep(time.Millisecond) // every goroutine is asleep, as between frames
				began := time.Now()
				server.Send(datagram, to)
				<-toClient
				times[i] = append(times[i], time.Since(began))
			}
		})
		link.Receive(springnet.Datagram{Ack: 1 << 30})
		client.Send(springnet.Datagram{}.Bytes(), front)
		<-toServer
	}
	if _, end := seat.play(b, 0).state(); end != nil {
		b.Fatal(end)
	}
	for i, name := range []string{"direct", "proxy"} {
		slices.Sort(times[i])
		b.ReportMetric(float64(times[i][len(times[i])/2].Microseconds()), name+"-p50-µs")
		b.ReportMetric(float64(times[i][len(times[i])*99/100].Microseconds()), name+"-p99-µs")
	}
}
