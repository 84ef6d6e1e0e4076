package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const (
	// File is the store's name in its match's folder.
	File    = "state"
	version = 2
	// pageSize is small, since a transaction writes several whole pages for a fact of 100 bytes.
	pageSize = 1024
)

// The buckets. Each one's sequence is a checksum of its cells, which bbolt does not check.
const (
	headBucket      = "head"
	playsBucket     = "plays"
	logBucket       = "log"
	recordersBucket = "recorders"
	castBucket      = "cast"
	eventsBucket    = "events"
)

// The cells of the head bucket.
const (
	versionKey = "version"
	matchKey   = "match"
	summaryKey = "summary"
)

// A Store is one match's file. It is open only between [Store.Load] and [Store.Close], and
// knows the match's head at all times. It is safe for concurrent use.
type Store struct {
	path        string
	head        atomic.Pointer[pb.MatchState]
	headChanged task.Signal

	// using orders the uses of db, which wait for the disk. Nobody who reads memory takes it.
	using sync.Mutex
	db    *bolt.DB
}

// Create writes the store of a new match in dir.
func Create(dir string, state *pb.MatchState) error { return replace(dir, state, nil) }

// Open reads the head of the store in dir, and its summary if it has one. It first brings
// an earlier format up to date.
func Open(dir string, now time.Time) (*Store, *pb.Summary, error) {
	s := &Store{path: filepath.Join(dir, File)}
	if err := migrate(dir, now); err != nil {
		return nil, nil, err
	}
	head, summary, err := s.readHead()
	if s.head.Store(head); err == nil {
		_ = os.Remove(filepath.Join(dir, oldEvents)) // or else the next start does
	}
	return s, summary, err
}

// Head returns the match's terms, secret, seats and closing. It is replaced, never changed.
func (s *Store) Head() *pb.MatchState { return s.head.Load() }

// HeadRings has each new head ring a chore, until stop is called.
func (s *Store) HeadRings(c *task.Chore) (stop func()) { return s.headChanged.Rings(c) }

// Summary returns what was last given to [Store.Close], or nil if anything has been written since.
func (s *Store) Summary() (*pb.Summary, error) {
	_, summary, err := s.readHead()
	return summary, err
}

func (s *Store) readHead() (head *pb.MatchState, summary *pb.Summary, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		head = &pb.MatchState{}
		cells, err := readBucket(tx, headBucket)
		if err != nil {
			return err
		}
		if found := binary.BigEndian.Uint64(cells[versionKey]); found != version {
			return &blocks.VersionError{What: "state in " + s.path, Found: uint32(found), Known: version}
		}
		if cell, ok := cells[summaryKey]; ok {
			summary = &pb.Summary{}
			err = proto.Unmarshal(cell, summary)
		}
		return cmp.Or(err, proto.Unmarshal(cells[matchKey], head))
	})
	return head, summary, err
}

// Contents are all that a store has besides its head.
type Contents struct {
	// Plays are by the serial numbers that they were written under.
	Plays     map[uint64]*pb.PlayEntry
	Log       [][]byte
	Recorders map[uint64]*pb.Recorder
	CastGames map[uint64]*pb.RoundFact
	Events    []*pb.MatchEvent
	// EventsLost says that the events were damaged, which is no reason to stop a match.
	EventsLost bool
}

// Load reads the store, and opens it for writing.
func (s *Store) Load() (c Contents, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		events, eventsErr := readMessages[pb.MatchEvent](tx, eventsBucket)
		c.Events, c.EventsLost = inOrder(events), eventsErr != nil
		log, err := readBucket(tx, logBucket)
		errs := [4]error{err}
		c.Log = inOrder(log)
		c.Plays, errs[1] = readMessages[pb.PlayEntry](tx, playsBucket)
		c.Recorders, errs[2] = readMessages[pb.Recorder](tx, recordersBucket)
		c.CastGames, errs[3] = readMessages[pb.RoundFact](tx, castBucket)
		return cmp.Or(errs[:]...)
	})
	if err != nil {
		return c, err
	}
	s.using.Lock()
	s.db, err = openBolt(s.path, false)
	s.using.Unlock()
	if err == nil && c.EventsLost {
		err = s.update(func(tx *bolt.Tx) error { return empty(tx, eventsBucket) })
	}
	return c, s.explain(err)
}

// Close stores a summary, unless that is nil, and closes the file.
func (s *Store) Close(summary *pb.Summary) (err error) {
	if summary != nil {
		err = s.update(func(tx *bolt.Tx) error { return put(tx, headBucket, summaryKey, pb.Marshal(summary)) })
	}
	s.using.Lock()
	defer s.using.Unlock()
	if s.db != nil {
		err, s.db = errors.Join(err, s.db.Close()), nil
	}
	return err
}

// Snapshot returns the file as of one moment between two transactions.
func (s *Store) Snapshot() ([]byte, error) {
	s.using.Lock()
	defer s.using.Unlock()
	return os.ReadFile(s.path)
}

func (s *Store) view(read func(*bolt.Tx) error) error {
	s.using.Lock()
	defer s.using.Unlock()
	db := s.db
	if db == nil {
		var err error
		if db, err = openBolt(s.path, true); err != nil {
			return s.explain(err)
		}
		defer func() { _ = db.Close() }() // it was only read
	}
	return s.explain(guard(func() error { return db.View(read) }))
}

func (s *Store) update(write func(*bolt.Tx) error) error {
	s.using.Lock()
	defer s.using.Unlock()
	if s.db == nil {
		return fault.ErrClosed
	}
	return guard(func() error { return s.db.Update(write) })
}

// explain takes any failure to read for damage, unless the system or a later version is the cause.
func (s *Store) explain(err error) error {
	_, newer := errors.AsType[*blocks.VersionError](err)
	if _, system := errors.AsType[syscall.Errno](err); err == nil || newer || system {
		return err
	}
	return fmt.Errorf("%s is damaged: restore it from a backup", s.path)
}
