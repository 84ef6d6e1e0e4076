package mirror

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

// notes is where a folder remembers its whole rounds. No seat's folder starts with a dot.
const notes = ".delaycast"

// A Folder holds the rounds of any number of matches. Nothing is written outside it,
// whatever the names, and nothing in it is overwritten.
type Folder struct {
	root   *os.Root
	match  [16]byte
	ticket node.Ticket

	// owned belongs to whoever has the turn. It is the claimed paths by owner, or nil until a round is void.
	turn  task.Turn
	owned map[string][]string
}

// Open makes a folder for the rounds of a ticket's match or tournament, if there is none, and checks that it can be written.
func Open(dir string, ticket node.Ticket) (*Folder, error) {
	f, err := open(dir, ticket.MatchID())
	if err == nil {
		f.ticket = ticket
	}
	return f, err
}

func open(dir string, match [16]byte) (*Folder, error) {
	err := os.MkdirAll(filepath.Join(dir, notes), 0o777)
	var root *os.Root
	if err == nil {
		root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return nil, &WriteError{dir, err}
	}
	return openRoot(root, match)
}

// folderOf makes the folder of one of a tournament's matches.
func (f *Folder) folderOf(match node.Ticket) (*Folder, error) {
	dir := names.File(match.Match())
	err := f.root.MkdirAll(path.Join(dir, notes), 0o777)
	var root *os.Root
	if err == nil {
		root, err = f.root.OpenRoot(dir)
	}
	if err != nil {
		return nil, f.explain(err, dir)
	}
	sub, err := openRoot(root, match.MatchID())
	if err == nil {
		sub.ticket = match
	}
	return sub, err
}

func openRoot(root *os.Root, match [16]byte) (*Folder, error) {
	f := &Folder{root: root, match: match, turn: task.NewTurn()}
	if err := cmp.Or(f.note("", 0, ""), f.claimNoted()); err != nil {
		_ = root.Close() // the first error is the one to report
		return nil, err
	}
	return f, nil
}

// Close leaves the files as they are.
func (f *Folder) Close() error { return f.root.Close() }

// prepare makes the folder of a round's file, so that a tool can be pointed at it early.
func (f *Folder) prepare(file string) error {
	return f.explain(f.root.MkdirAll(path.Dir(file), 0o777), path.Dir(file))
}

// has reports whether an earlier run wrote a round whole, and its file is still there.
func (f *Folder) has(seat string, round int) bool {
	file, err := f.root.ReadFile(f.noteOf(seat, round))
	if err != nil {
		return false
	}
	info, err := f.root.Stat(string(file))
	return err == nil && info.Mode().IsRegular() && f.ownerOf(string(file)) == f.noteOf(seat, round)
}

func (f *Folder) note(seat string, round int, file string) error {
	return f.explain(f.root.WriteFile(f.noteOf(seat, round), []byte(file), 0o666), notes)
}

func (f *Folder) noteOf(seat string, round int) string {
	sum := sha256.Sum256(append(f.match[:], seat...))
	return fmt.Sprintf("%s/%x-%d", notes, sum[:8], round)
}

func (f *Folder) pathOf(file string) string {
	return filepath.Join(f.root.Name(), filepath.FromSlash(file))
}

func (f *Folder) explain(err error, file string) error {
	if err == nil {
		return nil
	}
	return &WriteError{f.pathOf(file), err}
}

// rename waits for a scanner that has the file open, which [os.Root] does not. Both paths
// have been found to be inside the root.
func (f *Folder) rename(from, to string) error { return robustio.Rename(f.pathOf(from), f.pathOf(to)) }
