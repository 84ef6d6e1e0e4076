package springcapture

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

// A server holds everybody to the version of the first client that gives one, and ignores
// those with another. So a request with an empty version and an unknown name sets nothing,
// and is refused in words until a player has come, and met with silence from then on. One with
// a wrong network version is refused in words at any time, and so tells that silence from a
// server that is not there.
//
// The players are told of every request, in three lines or in one. None is repeated blindly.

const (
	// answerTime is how long a server may take to answer.
	answerTime = 1500 * time.Millisecond
	// overtakeTime is how much later than a second request's answer the first one's may come.
	overtakeTime = 200 * time.Millisecond
)

// A port is our end of one connection. A server takes each request from a new one.
type port struct {
	send     func([]byte)
	arrivals <-chan springnet.Arrival
	shut     func()
}

func openPort(server netip.AddrPort) (port, error) {
	socket, err := springnet.Towards(server)
	if err != nil {
		return port{}, err
	}
	return port{func(b []byte) { socket.Send(b, server) }, socket.Arrivals(), socket.Shut}, nil
}

// A request is sent once, to see what the server says.
type request struct {
	port
	server netip.AddrPort
	link   springnet.Link
	answer []byte // the start of the server's stream
}

func (j *joiner) request(hello springmsg.Hello) (*request, error) {
	p, err := j.open(j.server)
	if err != nil {
		return nil, err
	}
	r := &request{port: p, server: j.server}
	r.link.Write(hello.Bytes())
	r.link.Flush(time.Now(), r.send)
	return r, nil
}

// answered waits for the answer, and closes the port.
func (r *request) answered(ctx context.Context, wait time.Duration) bool {
	defer r.shut()
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for len(r.answer) == 0 {
		select {
		case a := <-r.arrivals:
			if d, err := springnet.Parse(a.Data); err == nil && a.From == r.server {
				r.answer = r.link.Receive(d)
			}
		case <-ctx.Done():
			return false
		}
	}
	if r.admitted() {
		leave(&r.link, r.send)
	}
	return true
}

func (r *request) admitted() bool {
	return r.answer[0] != springmsg.Quit && r.answer[0] != springmsg.Reject
}

// leave says goodbye, since a server stays up for as long as a client does. Nobody waits for
// the answer, so it is said thrice.
func leave(link *springnet.Link, send func([]byte)) {
	link.Write(springmsg.Long(springmsg.Quit, springmsg.Text("")))
	link.Flush(time.Now().Add(time.Second), func(b []byte) { send(b); send(b); send(b) })
}

// isUp asks whether the server is there.
func (j *joiner) isUp(ctx context.Context) (bool, error) {
	r, err := j.request(springmsg.Hello{Name: j.hello.Name, Version: springmsg.Version{Network: ^j.hello.Version.Network}})
	return err == nil && r.answered(ctx, answerTime), err
}

// look finds out whether it is safe to join.
func (j *joiner) look(ctx context.Context) (finding, error) {
	// A build without a version locks nobody out, and its server gives no sign of players.
	if j.hello.Version.Engine == "" {
		if up, err := j.isUp(ctx); !up {
			return noServer, err
		}
		return players, nil
	}
	question := springmsg.Hello{Name: j.hello.Name + " (waiting for a player)", Version: springmsg.Version{Network: j.hello.Version.Network}}
	r, err := j.request(question)
	if err != nil {
		return noServer, err
	}
	if !r.answered(ctx, answerTime) {
		// It may have been lost. A server that answers what follows the second has seen that too.
		if r, err = j.request(question); err != nil {
			return noServer, err
		}
		up, err := j.isUp(ctx)
		if answered := r.answered(ctx, overtakeTime); !answered && up {
			return players, nil
		} else if !answered {
			return noServer, err
		}
	}
	if r.answer[0] == springmsg.Reject {
		return noServer, j.otherEngine(springmsg.Reason(r.answer))
	}
	if r.admitted() {
		j.rec.log.Warn("the game's server lets anybody watch live: set AllowSpectatorJoin = 0 in its springsettings.cfg")
	}
	return noPlayer, nil
}

func (j *joiner) otherEngine(reason string) error {
	return fmt.Errorf("the game's server at %v has another engine than %v, and says %q: give the players' version (--game-version)",
		j.server, j.hello.Version, reason)
}
