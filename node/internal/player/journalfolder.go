package player

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/config"
)

// listedPerPlay bounds the journals that are listed for each new play, on average.
const listedPerPlay = 16

// A JournalName is a journal's folder. It says enough to order and to find journals
// that other processes hold locked.
type JournalName struct {
	serial uint64
	seat   string // a digest of the match and the seat
	source string // a digest of the followed file's path, or noSource
	play   [32]byte
}

const noSource = "0"

var journalPattern = regexp.MustCompile(`^(\d{8,18})-([0-9a-f]{8})-([0-9a-f]{1,16})-([0-9a-f]{64})$`)

func (n JournalName) String() string {
	return fmt.Sprintf("%08d-%s-%s-%x", n.serial, n.seat, n.source, n.play)
}

// Source returns the [SourceDigest] of the file that the play follows.
func (n JournalName) Source() string { return n.source }

// SourceDigest stands for a path in the names of files.
func SourceDigest(path string) string {
	if path == "" {
		return noSource
	}
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:8])
}

// seatDigest stands for a seat of a match in the names of files.
func seatDigest(match [16]byte, seat string) string {
	sum := sha256.Sum256(append(match[:], seat...))
	return hex.EncodeToString(sum[:8])
}

// A journalFolder names, lists and expires journals. Other processes may share it.
type journalFolder struct {
	cfg  config.Config
	seat string

	mu     sync.Mutex
	serial uint64   // the highest so far
	newest [32]byte // the seat's last play
	// unlisted more plays may begin before the folder is listed again.
	unlisted int
	warned   map[JournalName]bool
}

type listedJournal struct {
	JournalName
	size    int64
	changed time.Time
}

func (f *journalFolder) path(n JournalName) string {
	return filepath.Join(f.cfg.Dir, "journals", n.String())
}

// list returns the journals, oldest first.
func (f *journalFolder) list() (found []listedJournal) {
	for _, dir := range disk.Folders(filepath.Join(f.cfg.Dir, "journals"), "blocks") {
		if parts := journalPattern.FindStringSubmatch(dir.Name); parts != nil {
			serial, _ := strconv.ParseUint(parts[1], 10, 64) // the pattern has checked both
			play, _ := hex.DecodeString(parts[4])
			found = append(found, listedJournal{JournalName{serial, parts[2], parts[3], [32]byte(play)}, dir.Size, dir.Changed})
		}
	}
	return found
}

// refresh takes in what other processes have done, and returns the journals that have not expired.
func (f *journalFolder) refresh() []listedJournal {
	journals := f.expire(f.list())
	f.mu.Lock()
	defer f.mu.Unlock()
	f.newest, f.unlisted = [32]byte{}, len(journals)/listedPerPlay
	for _, j := range journals {
		if f.serial = max(f.serial, j.serial); j.seat == f.seat {
			f.newest = j.play
		}
	}
	return journals
}

// previous returns the play that a new one comes after, or zero.
func (f *journalFolder) previous() [32]byte {
	f.mu.Lock()
	f.unlisted--
	stale := f.unlisted < 0
	f.mu.Unlock()
	if stale {
		f.refresh()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.newest
}

// add returns the name for a new play's journal.
func (f *journalFolder) add(play [32]byte, source string) JournalName {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.serial, f.newest = f.serial+1, play
	return JournalName{f.serial, f.seat, SourceDigest(source), play}
}

// expire removes journals that are over the limits of age and size, oldest first, and
// returns the rest. It warns as they come near, and removes only what an earlier run warned of.
func (f *journalFolder) expire(journals []listedJournal) (kept []listedJournal) {
	var total int64
	for _, j := range journals {
		total += j.size
	}
	now := f.cfg.Machine.Now()
	isNear := func(j listedJournal) bool {
		return total > config.KeepBytes-config.KeepBytes/8 || now.Sub(j.changed) > config.KeepTime-config.KeepTime/7
	}
	// Games between matches go first, and without a word: nobody waits for them.
	journals = slices.DeleteFunc(journals, func(j listedJournal) bool {
		gone := isNear(j) && f.mark(j.JournalName).GetReason() == errBetweenMatches.Error() && config.RemoveStore(f.path(j.JournalName))
		if gone {
			total -= j.size
		}
		return gone
	})
	for _, j := range journals {
		near, over := isNear(j), total > config.KeepBytes || now.Sub(j.changed) > config.KeepTime
		if near {
			total -= j.size
		}
		if near && f.warnedBefore(j.JournalName) && over && config.RemoveStore(f.path(j.JournalName)) {
			f.cfg.Logger.Warn("An expired journal was removed.", "journal", f.path(j.JournalName))
		} else {
			kept = append(kept, j)
		}
	}
	return kept
}

// warnedBefore warns of a journal once, and reports whether an earlier player did.
func (f *journalFolder) warnedBefore(name JournalName) bool {
	mark := filepath.Join(f.path(name), "warned")
	_, unmarked := os.Stat(mark)
	f.mu.Lock()
	ours := f.warned[name]
	f.warned[name] = ours || unmarked != nil
	f.mu.Unlock()
	if !ours && unmarked != nil {
		f.cfg.Logger.Warn("A journal that the host may lack is near the limit of 7 days or 1 GiB, past which the next recording removes it. Let it reach the host, or copy it.", "journal", f.path(name))
		_ = os.WriteFile(mark, nil, 0o600) // without it, the next player warns again
	}
	return !ours && unmarked == nil
}
