package spring

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
	"github.com/delaycast/delaycast/simnet/testkit"
)

const (
	loss   = 0.15
	script = "[game]\n{\nHostIP=192.0.2.7; hostport=8452; // a comment\nAutohostPort=4711;\nmapname=Flat;\n" +
		"[PLAYER0] { name=alice; Password=SECRET-script; }\n[ai0] { host=0; } [TEAM0] {} [TEAM1] {}\n}\n"
)

var (
	le      = binary.LittleEndian
	version = springmsg.VersionOf("2025.06.12")
)

// A fakeGame makes messages. Its world is a checksum of the frames and orders.
type fakeGame struct {
	frames int
	world  uint32
}

// simulate returns the answer to a frame.
func (g *fakeGame) simulate(m []byte) []byte {
	if m[0] == aiCommands || springmsg.IsFrame(m) {
		g.world = crc32.Update(g.world, crc32.IEEETable, m)
	}
	if !springmsg.IsFrame(m) {
		return nil
	}
	g.frames++
	return le.AppendUint32(le.AppendUint32([]byte{springmsg.SyncResponse, 0}, uint32(g.frames-1)), g.world)
}

func order(frame int) []byte {
	return springmsg.Long(aiCommands, le.AppendUint32(nil, uint32(frame)), make([]byte, frame%400))
}

func chat(to byte, text string) []byte {
	return springmsg.Short(springmsg.Chat, []byte{0, to}, springmsg.Text(text))
}

// broadcasts returns what a server sends to everyone in a game of 400 frames.
func broadcasts(id byte) [][]byte {
	all := [][]byte{
		append([]byte{springmsg.GameID, id}, make([]byte, 15)...), {springmsg.Team, 0, 3, 0, 0},
		springmsg.Long(springmsg.ClientData, []byte("SECRET-settings")), springmsg.Long(springmsg.Log, []byte("SECRET-log")),
		springmsg.Long(springmsg.SystemText, []byte("SECRET-notice")), chat(1, "SECRET-whisper"),
		chat(252, "to allies"), chat(254, "to all"), {springmsg.StateDump, 0, 0, 0, 0},
	}
	var game fakeGame
	for frame := range 400 {
		step := [][]byte{order(frame), {springmsg.NewFrame}}
		if frame%16 == 0 {
			step[1] = le.AppendUint32([]byte{springmsg.Keyframe}, uint32(frame))
		}
		game.simulate(step[0])
		if answer := game.simulate(step[1]); frame%60 == 0 {
			step = append(step, answer)
		}
		all = append(all, step...)
	}
	return append(all, append([]byte{springmsg.PlayerStats, 1, 77}, make([]byte, 19)...), springmsg.Short(springmsg.GameOver, []byte{0, 1}))
}

func gameData() []byte {
	return must(springmsg.Setup{Script: script, Content: make([]byte, 132)}.Message())
}

// bodyOf is what every seat should record.
func bodyOf(messages [][]byte) (body []byte) {
	var f springmsg.Filter
	for _, m := range append([][]byte{gameData()}, messages...) {
		body = must(f.Append(body, m))
	}
	return body
}

// A peer is a fake server or engine on a socket that loses datagrams both ways.
type peer struct {
	mu     sync.Mutex
	socket springnet.Socket
	conns  map[netip.AddrPort]*conn
	take   func(c *conn, m []byte)
}

type conn struct {
	springnet.Link
	splitter          springmsg.Splitter
	name              string
	admitted, ignored bool
	got               [][]byte
}

func newPeer(t testing.TB, take func(*conn, []byte)) *peer {
	p := &peer{conns: map[netip.AddrPort]*conn{}, take: take}
	p.move(t)
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			p.do(func() {
				for to, c := range p.conns {
					if c.ignored {
						continue
					}
					c.Flush(time.Now(), func(b []byte) {
						if rand.Float64() > loss {
							p.socket.Send(b, to)
						}
					})
				}
			})
		}
	}()
	return p
}

func (p *peer) do(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// move gives the peer another port.
func (p *peer) move(t testing.TB) {
	p.socket = must(springnet.Listen("127.0.0.1:0"))
	t.Cleanup(p.socket.Shut)
	go p.socket.Each(func(b []byte, from netip.AddrPort) {
		// A joiner takes a request that goes unanswered thrice for a wrong version.
		if d, err := springnet.Parse(b); err == nil && (d.Ack < 0 || rand.Float64() > loss) {
			p.do(func() { p.receive(d, from) })
		}
	})
}

func (p *peer) receive(d springnet.Datagram, from netip.AddrPort) {
	if hello, err := springmsg.ParseHello(d.Opening()); err == nil && p.conns[from] == nil {
		c := &conn{name: hello.Name}
		for address, old := range p.conns {
			if old.name == hello.Name {
				if delete(p.conns, address); hello.Reconnect {
					c = old
				}
			}
		}
		p.conns[from] = c
	}
	if c := p.conns[from]; c != nil {
		must(0, c.splitter.Split(c.Receive(d), func(m []byte) error {
			c.got = append(c.got, slices.Clone(m))
			p.take(c, m)
			return nil
		}))
	}
}

func (p *peer) address() string { return p.socket.LocalAddr().String() }

// received returns the messages of every connection.
func (p *peer) received() (got [][]byte) {
	p.do(func() {
		for _, c := range p.conns {
			got = append(got, c.got...)
		}
	})
	return got
}

func (p *peer) await(t testing.TB, n int, ids ...byte) {
	t.Helper()
	testkit.Eventually(t, patience, "messages", func() bool { return count(p.received(), ids...) >= n })
}

func (p *peer) stop() { p.do(func() { p.socket.Shut() }) }

type fakeServer struct {
	*peer
	history []byte
}

func newServer(t testing.TB) *fakeServer {
	s := &fakeServer{}
	s.peer = newPeer(t, func(c *conn, m []byte) {
		if hello, err := springmsg.ParseHello(m); m[0] == springmsg.Ping {
			c.Write(m)
			return
		} else if err == nil && hello.Version.Network != version.Network {
			c.Write(springmsg.Long(springmsg.Reject, springmsg.Text("Wrong network version")))
			return
		} else if err != nil || hello.Version != version {
			c.ignored = err == nil
			return
		}
		c.admitted = true
		number := byte(len(c.name))
		c.Write(slices.Concat(springmsg.Long(springmsg.NewPlayer, []byte{number, 1, 0, 0}), gameData(),
			[]byte{springmsg.SetPlayer, number, springmsg.Team, number, 3, 0, 0, springmsg.Progress, number, 0, 0, 0}, s.history))
	})
	return s
}

func (s *fakeServer) broadcast(messages ...[]byte) {
	s.do(func() {
		s.history = append(s.history, slices.Concat(messages...)...)
		for _, c := range s.conns {
			if c.admitted {
				c.Write(slices.Concat(messages...))
			}
		}
	})
}

func newEngine(t testing.TB, server string, version springmsg.Version) *peer {
	var game fakeGame
	p := newPeer(t, func(c *conn, m []byte) {
		if c.Write(game.simulate(m)); m[0] == springmsg.GameOver {
			c.Write(springmsg.Short(springmsg.GameOver, []byte{250, 1}))
		}
	})
	c := &conn{}
	c.Write(springmsg.Hello{Name: "alice", Password: "SECRET-password", Version: version}.Bytes())
	p.do(func() { p.conns[netip.MustParseAddrPort(server)] = c })
	return p
}
