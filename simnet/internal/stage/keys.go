package stage

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// Keys is when each block was sealed and when its key reached each spectator, in
// true time. The nodes log both at the debug level. It is safe for concurrent use.
type Keys struct {
	mu       sync.Mutex
	off      bool
	sealed   map[block]seal
	twice    int
	arrivals []Arrival
	highest  map[follower]uint64
}

type block struct {
	play   string
	number uint64
}

type seal struct {
	site *Site
	at   time.Time
}

type follower struct {
	site *Site
	play string
}

// An Arrival is one block becoming readable on one site.
type Arrival struct {
	Site, Sealer *Site
	Number       uint64
	At           time.Time
	// Age is how long before that the block was sealed.
	Age time.Duration
}

// Disable stops the bookkeeping, which grows with the play.
func (k *Keys) Disable() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.off = true
}

// Arrivals returns every key that has come so far.
func (k *Keys) Arrivals() []Arrival {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.arrivals)
}

// Audit checks that no number was sealed twice and that no key came early, which for
// a caster is before its own delay.
func (k *Keys) Audit(delay time.Duration) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.twice > 0 {
		return fmt.Errorf("%d block numbers were sealed twice", k.twice)
	}
	for _, a := range k.arrivals {
		if delay := a.Site.Delay(delay); a.Age < delay {
			return fmt.Errorf("%s had key %d after %v, on a delay of %v", a.Site.Name, a.Number, a.Age, delay)
		}
	}
	return nil
}

func (k *Keys) note(site *Site, sealing bool, b block) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.off {
		return
	}
	if k.sealed == nil {
		k.sealed, k.highest = map[block]seal{}, map[follower]uint64{}
	}
	if sealing {
		if _, again := k.sealed[b]; again {
			k.twice++
		}
		k.sealed[b] = seal{site, time.Now()}
		return
	}
	// A link opens every block before it too.
	who := follower{site, b.play}
	for ; k.highest[who] < b.number; k.highest[who]++ {
		a := Arrival{Site: site, Number: k.highest[who] + 1, At: time.Now()}
		if s, ok := k.sealed[block{b.play, a.Number}]; ok { // otherwise it is early by any measure
			a.Sealer, a.Age = s.site, time.Since(s.at)
		}
		k.arrivals = append(k.arrivals, a)
	}
}

// A listener is the log of one site's nodes.
type listener struct {
	site  *Site
	attrs []slog.Attr
}

func (*listener) Enabled(context.Context, slog.Level) bool { return true }

func (l *listener) WithGroup(string) slog.Handler { return l }

func (l *listener) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &listener{l.site, slices.Concat(l.attrs, attrs)}
}

func (l *listener) Handle(ctx context.Context, r slog.Record) error {
	s := l.site
	var b block
	line := r.Message
	r.Attrs(func(a slog.Attr) bool {
		switch {
		case r.Level > slog.LevelDebug:
			line += " " + a.String()
		case a.Key == "play":
			b.play = a.Value.String()
		case a.Key == "block":
			b.number = a.Value.Uint64()
		}
		return true
	})
	s.mu.Lock()
	dying := s.dying
	if !dying && r.Level > slog.LevelDebug {
		s.said = append(s.said, line)
	}
	s.mu.Unlock()
	switch log := s.stage.log; {
	case dying:
	case b.number != 0:
		s.stage.Keys.note(s, r.Message == "A block is sealed.", b)
	case log != nil:
		return log.WithAttrs(append([]slog.Attr{slog.String("site", s.Name)}, l.attrs...)).Handle(ctx, r)
	}
	return nil
}
