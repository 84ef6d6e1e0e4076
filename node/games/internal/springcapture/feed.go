package springcapture

import (
	"fmt"
	"hash/crc64"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

// maxBuffered bounds what waits for the game's id, and with it the size of a record.
const maxBuffered = 8 << 20

var crcTable = crc64.MakeTable(crc64.ECMA)

// A position is a length of body, with a checksum to tell whether two are the same body.
type position struct {
	size int64
	sum  uint64
}

func (p *position) advance(b []byte) {
	p.size, p.sum = p.size+int64(len(b)), crc64.Update(p.sum, crcTable, b)
}

// A feed is one telling of a game, from its start. A restarted engine is told everything
// again, so a feed records only what goes beyond the play.
type feed struct {
	rec      *recorder
	version  springmsg.Version
	splitter springmsg.Splitter
	filter   springmsg.Filter
	buffered []byte
	at       position
	game     *game
	// held keeps it from opening a play, while nobody is known to be in the game.
	held bool
	// ended says that nothing more is taken, and farewell is the server's reason, if it gave one.
	ended, failed bool
	farewell      string
}

func (r *recorder) newFeed(version springmsg.Version) *feed {
	return &feed{rec: r, version: version, splitter: springmsg.Splitter{BareDump: version.BareDump()}}
}

// receive takes the next bytes from a server, and shows each message to look, if set.
func (f *feed) receive(stream []byte, look func(m []byte)) {
	if f.ended {
		return
	}
	quit := false
	err := f.splitter.Split(stream, func(m []byte) error {
		if quit {
			return nil
		}
		if quit = m[0] == springmsg.Quit || m[0] == springmsg.Reject; quit {
			f.farewell = springmsg.Reason(m)
		}
		if look != nil {
			look(m)
		}
		return f.add(m)
	})
	// What came before a fault is as good as any other seat's.
	if flushErr := f.flush(); err == nil {
		err = flushErr
	}
	switch {
	case err != nil:
		f.fail(err)
	case quit:
		f.end()
	}
}

func (f *feed) add(m []byte) (err error) {
	if f.buffered, err = f.filter.Append(f.buffered, m); err == nil && len(f.buffered) > maxBuffered && (f.filter.ID == nil || f.held) {
		f.buffered, err = nil, fmt.Errorf("the game has no id or no player after %d MiB", maxBuffered>>20)
	}
	return err
}

// flush writes what has been added as one record.
func (f *feed) flush() (err error) {
	if f.filter.ID == nil || f.held || len(f.buffered) == 0 {
		return nil
	}
	if f.game == nil {
		if f.game, err = f.rec.open(f.filter.ID, f.version); err != nil {
			return err
		}
	}
	g, body := f.game, f.buffered
	f.buffered = nil
	if g.play == nil {
		f.ended = true
		return nil
	}
	known := min(g.written.size-f.at.size, int64(len(body)))
	f.at.advance(body[:known])
	if f.at.size == g.written.size && f.at != g.written {
		return fmt.Errorf("by byte %d, the server has told the game differently than before", f.at.size)
	}
	if body = body[known:]; len(body) == 0 {
		return nil
	}
	f.at.advance(body)
	g.written, g.leader = f.at, f
	return g.write(body, &f.filter)
}

// alive notes that the connection is still up.
func (f *feed) alive(now time.Time) {
	if f.game != nil && !f.ended {
		f.game.heard = now
	}
}

func (f *feed) leads() bool { return f.game != nil && f.game.leader == f }

// end leaves an unfinished play open, since its player may come back.
func (f *feed) end() {
	if f.ended = true; f.leads() && (f.game.over || f.farewell == "Server shutdown") {
		f.rec.stop(errUnfinished)
	}
}

func (f *feed) fail(err error) {
	if f.ended {
		return
	}
	f.ended, f.failed, f.buffered = true, true, nil
	f.rec.log.Error("recording has stopped; the game is not affected", "err", err)
	if f.leads() {
		f.rec.stop(err)
	}
}
