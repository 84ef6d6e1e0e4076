package springcapture

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

const botNumber = 9

var (
	serverAddress = netip.MustParseAddrPort("127.0.0.1:8452")
	engine        = springmsg.VersionOf("2025.06.12")
)

// A server admits clients by the engine's rules, without a network. Its only real client is the bot.
type server struct {
	mu sync.Mutex
	// up is false before a game and after it, and lose drops that many datagrams to it.
	up   bool
	lose int
	// reference is the version of the first client that gave one.
	reference string
	history   []byte
	// lines counts what the players are told, and visits and stale how often the bot got a new link or its old one.
	lines, visits, stale int
	loaded               bool
	bot                  *client
}

type client struct {
	springnet.Link
	splitter springmsg.Splitter
	arrivals chan springnet.Arrival
	// heard is its last datagram, and left its goodbye.
	heard, left time.Time
}

func (s *server) do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *server) start(id byte) {
	s.do(func() {
		s.up, s.reference, s.bot, s.loaded = true, "", nil, false
		s.history = append([]byte{springmsg.GameID, id}, make([]byte, 15)...)
	})
}

func (s *server) broadcast(messages ...byte) {
	s.do(func() {
		if s.history = append(s.history, messages...); s.bot != nil {
			s.bot.Write(messages)
			s.bot.flush()
		}
	})
}

// arrive reports whether a player is let in.
func (s *server) arrive(number byte) (admitted bool) {
	s.do(func() {
		if s.reference == "" {
			s.reference = engine.Engine
		}
		admitted = s.reference == engine.Engine
	})
	s.broadcast(springmsg.Team, number, 3, 0, 0)
	return admitted
}

// occupied reports whether the bot keeps the server alive.
func (s *server) occupied() (occupied bool) {
	s.do(func() { occupied = s.bot != nil && s.bot.left.IsZero() })
	return occupied
}

func (c *client) flush() {
	c.Flush(time.Now(), func(b []byte) {
		select {
		case c.arrivals <- springnet.Arrival{Data: b, From: serverAddress}:
		default:
		}
	})
}

func (s *server) open(netip.AddrPort) (port, error) {
	arrivals := make(chan springnet.Arrival, 64)
	return port{arrivals: arrivals, shut: func() {}, send: func(b []byte) {
		s.do(func() {
			if s.lose--; s.up && s.lose < 0 {
				s.receive(b, arrivals)
			}
		})
	}}, nil
}

func (s *server) receive(b []byte, from chan springnet.Arrival) {
	d, _ := springnet.Parse(b)
	if c := s.bot; c != nil && c.arrivals == from {
		c.heard = time.Now()
		_ = c.splitter.Split(c.Receive(d), func(m []byte) error {
			switch m[0] {
			case springmsg.Ping:
				c.Write(m)
			case springmsg.PlayerName:
				s.loaded = true
			case springmsg.Quit:
				c.left = time.Now()
			}
			return nil
		})
		c.flush()
	} else if hello, err := springmsg.ParseHello(d.Opening()); err == nil {
		c := &client{arrivals: from, heard: time.Now()}
		c.Receive(d)
		if s.greet(c, hello) {
			c.flush()
		}
	}
}

// greet reports whether c is answered.
func (s *server) greet(c *client, hello springmsg.Hello) bool {
	refuse := func(id byte, reason string) bool {
		c.Write(springmsg.Long(id, springmsg.Text(reason)))
		return true
	}
	if s.lines++; hello.Version.Network != engine.Network {
		return refuse(springmsg.Reject, "Wrong network version")
	}
	if s.lines += 2; s.reference == "" {
		s.reference = hello.Version.Engine
	}
	switch old := s.bot; {
	case hello.Version.Engine != s.reference:
		return false
	case hello.Name != "bot" || hello.Password != "secret":
		return refuse(springmsg.Quit, "Incorrect password")
	case old != nil && !old.left.IsZero() && time.Since(old.left) <= 3*time.Second:
		s.stale++
		return false
	case old != nil && old.left.IsZero() && time.Since(old.heard) <= 15*time.Second:
		return refuse(springmsg.Quit, "User can not reconnect")
	}
	setup, _ := springmsg.Setup{Script: "[game]{}"}.Message()
	c.Write(slices.Concat(setup, []byte{springmsg.SetPlayer, botNumber}, s.history))
	s.bot = c
	s.visits++
	return true
}
