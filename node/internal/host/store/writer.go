package store

import (
	"cmp"
	"crypto/ed25519"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/host/events"
)

// A Writer is the only way in which a running match changes its store and its log. It is safe
// for concurrent use.
type Writer struct {
	store   *Store
	log     *gossip.Log
	key     ed25519.PrivateKey
	events  *events.List
	cfg     config.Config
	problem atomic.Pointer[string]

	// turn orders the commits. Nobody who only reads takes it.
	turn sync.Mutex
}

// NewWriter returns the writer of a store that has been loaded, and whose log is signed with key.
func NewWriter(s *Store, log *gossip.Log, key ed25519.PrivateKey, list *events.List, cfg config.Config) *Writer {
	w := &Writer{store: s, log: log, key: key, events: list, cfg: cfg}
	w.problem.Store(new(""))
	return w
}

// Commit writes a batch with the events that are waiting, and only then lets anybody see them.
// It empties the batch, unless it fails.
func (w *Writer) Commit(b *Batch) error {
	err := w.Update(func(next *Batch) error {
		*next = *b
		return nil
	})
	if err == nil {
		*b = Batch{}
	}
	return err
}

// Update commits what decide puts into a batch, unless that fails. No other commit comes
// between the two, so decide may go by the head and the log.
func (w *Writer) Update(decide func(*Batch) error) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	var b Batch
	if err := decide(&b); err != nil {
		return err
	}
	fresh, dropped := w.events.Take(b.Events)
	if b.IsEmpty() && len(fresh) == 0 {
		return nil
	}
	save := func(entry gossip.Entry) error {
		return w.store.update(func(tx *bolt.Tx) error {
			errs := []error{b.write(tx, fresh)}
			for _, e := range dropped {
				errs = append(errs, put(tx, eventsBucket, numberKey(e.Number), nil))
			}
			if entry.Snapshot {
				errs = append(errs, empty(tx, logBucket))
			}
			if entry.Signed != nil {
				errs = append(errs, push(tx, logBucket, entry.Signed))
			}
			return cmp.Or(errs...)
		})
	}
	var err error
	if facts := inOrder(b.facts); b.hasEntry() {
		for i := range facts {
			facts[i].Received = cmp.Or(facts[i].Received, w.cfg.Machine.Now())
		}
		err = w.log.Append(w.key, b.Branch, facts, save)
	} else {
		err = save(gossip.Entry{})
	}
	if err == nil && b.Head != nil {
		w.store.head.Store(b.Head)
		w.store.headChanged.Raise()
	}
	if err != nil { // the others are shown unsaved: a full disk is news too
		fresh = fresh[:max(len(fresh)-len(b.Events), 0)]
	}
	w.events.Show(fresh)
	if b.IsEmpty() {
		return nil // nothing depends on an event's being saved
	}
	return w.Report(err)
}

// Report makes the outcome of writing to the disk known, once for each change. It returns
// err in the words for a user.
func (w *Writer) Report(err error) error {
	problem := ""
	if err != nil {
		err = w.cfg.DiskError(err)
		problem = err.Error()
	}
	if was := w.problem.Swap(&problem); problem != "" && problem != *was {
		w.cfg.Logger.Error("The host cannot save, and will keep trying. Players keep what it lacks.", "error", problem)
		w.events.Private("disk", "", 0, "The host cannot save: %s", problem)
	}
	return err
}

// Problem returns why the host cannot save, or "".
func (w *Writer) Problem() string { return *w.problem.Load() }
