package springcapture

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

const (
	maxName = 200
	// lingerTime is longer than the 3 s for which a server keeps the link of a client that has
	// left. One that returns sooner is given that link, on which neither understands the other.
	lingerTime = 4 * time.Second
	// lostAfter is longer than the 15 s for which a server keeps a silent client's name taken.
	lostAfter = 16 * time.Second
	// maxGap is the longest wait between two tries, which the players see.
	maxGap = time.Minute
	// maxRefusals leaves an autohost time to add the name, and the server to free it.
	maxRefusals = 3
)

// A finding is what a try has shown.
type finding int

const (
	noServer finding = iota
	noPlayer
	players
	refused
	// broken is a connection that brought no game, or a game that could not be recorded.
	broken
)

// A joiner visits one server, again and again.
type joiner struct {
	rec    *recorder
	server netip.AddrPort
	hello  springmsg.Hello
	once   bool
	open   func(netip.AddrPort) (port, error)
	// refusals counts those since it was last let in.
	refusals int
	// abandoned is the last game that its players left, which is not recorded again without one.
	abandoned []byte
}

// CheckJoin returns the server's address, or what is wrong with cfg.
func CheckJoin(cfg games.CaptureConfig) (netip.AddrPort, error) {
	if cfg.Name == "" || len(cfg.Name) > maxName || max(len(cfg.Password), len(cfg.Version)) > springmsg.MaxText ||
		strings.Contains(cfg.Name+cfg.Password+cfg.Version, "\x00") {
		return netip.AddrPort{}, fmt.Errorf("%w: joining takes a name of 1 to %d bytes, and a password and a version of up to %d, all without NUL",
			node.ErrInvalid, maxName, springmsg.MaxText)
	}
	server, err := springnet.Resolve(cfg.Join)
	if err == nil && server.Port() == 0 {
		err = games.Refuse("joining takes the server's HOST:PORT, and %q has no port", cfg.Join)
	}
	return server, err
}

// Join records game after game as a spectator of a server, until ctx ends or the server will not have it.
func Join(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) error {
	server, err := CheckJoin(cfg)
	if err != nil {
		return err
	}
	j := &joiner{
		rec: &recorder{seat: seat, log: cfg.Logger}, server: server, once: cfg.Once, open: openPort,
		hello: springmsg.Hello{Name: cfg.Name, Password: cfg.Password, Version: springmsg.VersionOf(cfg.Version)},
	}
	return j.run(ctx)
}

func (j *joiner) run(ctx context.Context) error {
	defer j.rec.stop(errUnfinished)
	// A recorder before this one may have only just left.
	notBefore, seen := time.Now().Add(lingerTime), time.Now()
	for last, gap := players, time.Duration(0); ; {
		found, err := j.try(ctx, notBefore)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if j.finished(found) {
			return nil
		}
		if found != last {
			last, gap = found, 0
			j.tell(found)
		}
		switch found {
		case noServer: // nobody sees these tries
			j.refusals = 0
		case refused:
			gap = lostAfter
		case broken: // each visit costs the server the whole game
			gap = min(max(2*gap, lostAfter), 10*maxGap)
		default:
			gap = min(max(2*gap, lingerTime), maxGap)
		}
		if found != noServer {
			seen = time.Now()
		}
		if !j.wait(ctx, gap) || j.finished(found) {
			return nil
		}
		if j.once && time.Since(seen) > rejoinTime {
			return fmt.Errorf("the game's server at %v has not answered for %.0f minutes", j.server, rejoinTime.Minutes())
		}
	}
}

// finished reports whether it has had the one game that it came for.
func (j *joiner) finished(found finding) bool {
	g := j.rec.game
	return j.once && g != nil && g.play == nil && (g.over || found != broken)
}

// try joins if that is safe, and stays for as long as the game does.
func (j *joiner) try(ctx context.Context, notBefore time.Time) (finding, error) {
	found, err := j.look(ctx)
	if err != nil || found != players || !task.Sleep(ctx, time.Until(notBefore)) {
		return found, err
	}
	v := &visit{joiner: j, feed: j.rec.newFeed(j.hello.Version), engines: map[byte]bool{}}
	if err := v.run(ctx); err != nil {
		return noServer, err
	}
	switch {
	case v.heard.IsZero():
		if up, err := j.isUp(ctx); !up {
			return noServer, err
		}
		return noServer, fmt.Errorf("the game's server at %v is up, and ignores the version %q, so its players have another: "+
			"give theirs exactly, as the server's log has it (--game-version)", j.server, j.hello.Version.Engine)
	case v.rejected:
		return refused, j.otherEngine(v.feed.farewell)
	case !v.admitted && v.feed.farewell != "":
		if j.refusals++; j.refusals == maxRefusals {
			return refused, fmt.Errorf("the game's server at %v refuses %q, and says %q: give a name and a password that it has for a spectator",
				j.server, j.hello.Name, v.feed.farewell)
		}
		j.rec.log.Warn(fmt.Sprintf("the game's server refuses us: %q; still trying", v.feed.farewell))
		return refused, nil
	case !v.admitted || v.feed.failed:
		return broken, nil
	}
	if j.refusals = 0; !v.deserted() {
		return players, nil
	}
	// Until the game starts its server waits for players to come back, and from then on it exits.
	if v.feed.filter.Frames > 0 {
		j.abandoned = v.feed.filter.ID
		j.rec.stop(errAbandoned)
	}
	return noPlayer, nil
}

func (j *joiner) tell(found finding) {
	switch found {
	case noServer:
		j.rec.log.Info("waiting for the game's server, which does not answer")
	case noPlayer:
		j.rec.log.Info("the game's server has no player: waiting for one")
	case broken:
		j.rec.log.Warn("the visit to the game's server has failed; still trying")
	}
}

// wait looks after an open play meanwhile, and reports whether ctx is still alive.
func (j *joiner) wait(ctx context.Context, d time.Duration) bool {
	for end := time.Now().Add(d); ; {
		j.rec.expire(time.Now())
		if left := time.Until(end); left <= 0 || !task.Sleep(ctx, min(left, time.Second/4)) {
			return ctx.Err() == nil
		}
	}
}
