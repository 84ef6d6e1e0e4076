package pgnfeed

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/chess"
)

const (
	// However many ask, a round is read once in freshness.
	freshness = 250 * time.Millisecond
	// A round that nobody has asked for in forgetTime is dropped.
	forgetTime = 10 * time.Minute
)

// A Version is one whole save. It does not change.
type Version struct {
	data        []byte
	tag, header string
}

// NewVersion keeps data.
func NewVersion(data []byte) *Version {
	// Lichess reads any text/ type without a charset as Latin-1, and guesses for other types.
	v := &Version{data, fmt.Sprintf(`"%.16x"`, sha256.Sum256(data)), "application/x-chess-pgn"}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		v.header += "; charset=utf-16"
	} else if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		v.header += "; charset=utf-8"
	}
	return v
}

// ServeHTTP sends the version, unless the asker has it.
func (v *Version) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", v.header)
	w.Header().Set("ETag", v.tag)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	r.Header.Del("Range") // parts of two versions would make a false one
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(v.data))
}

// Feeds is ready to use, and safe for concurrent use.
type Feeds struct {
	mu     sync.Mutex
	rounds map[key]*feed
}

type key struct {
	match *node.Match
	seat  string
	round int
}

type feed struct {
	askedAt time.Time // guarded by the lock of Feeds

	mu      sync.Mutex
	aired   *node.Aired
	board   chess.Board
	readAt  time.Time
	version *Version
	err     error
}

// Newest returns nil if nothing of a round has aired. At a hole, or a save that cannot be read, the
// version before it stands. The error is [node.ErrInvalid] if the round is off the air.
func (f *Feeds) Newest(match *node.Match, seat string, round int) (*Version, error) {
	r := f.feed(key{match, seat, round})
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.readAt) >= freshness && !errors.Is(r.err, node.ErrIncomplete) {
		changed := false
		r.err = r.aired.Read(func(record node.Record) error {
			changed = true
			return r.board.Apply(record)
		})
		if r.readAt = time.Now(); changed && r.board.Version() != nil {
			r.version = NewVersion(bytes.Clone(r.board.Version()))
		}
	}
	if errors.Is(r.err, node.ErrIncomplete) && !errors.Is(r.err, node.ErrVoid) {
		return r.version, nil
	}
	return r.version, r.err
}

func (f *Feeds) feed(k key) *feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.rounds[k] == nil {
		if maps.DeleteFunc(f.rounds, func(_ key, r *feed) bool { return time.Since(r.askedAt) > forgetTime }); f.rounds == nil {
			f.rounds = map[key]*feed{}
		}
		f.rounds[k] = &feed{aired: k.match.Aired(k.seat, k.round)}
	}
	f.rounds[k].askedAt = time.Now()
	return f.rounds[k]
}
