package gamefile

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// This file decides which files are games. It does no I/O.

const (
	// A file that has changed growthSteps times, over growthPolls, is being written bit by bit.
	growthSteps = 3
	growthPolls = 10
	// A copy is complete within copyPolls of its file's appearing.
	copyPolls = 5
	// patience is for how many polls a file that seems no game is watched closely.
	patience = 20
	// clockSlack allows for file systems that round their times.
	clockSlack = 2 * time.Second
	// A file that had not changed for dormantTime at the start is no game in a pause, until it grows.
	dormantTime = 10 * time.Minute
	// daySlack allows for time zones, and for a day's own length.
	daySlack = 48 * time.Hour
	// noteSize is more than most side files hold, and less than a whole game.
	noteSize = 2048
	// maxDownloads that are under way are remembered.
	maxDownloads = 1 << 16
)

const (
	whyMissed     = "it was finished while no recorder ran; to air it, record it with --replay"
	whyKnown      = "it is, or starts like, a game that was here before or has aired; to air it, record it with --replay"
	whyOld        = "it was written before the recorder started; to air it, record it with --replay"
	whyEdited     = "it is an old replay that has been changed; to air it, record it with --replay"
	whyFetched    = "a browser or a sync tool has fetched it; to air it, record it with --replay"
	whyDated      = "its own date is that of an earlier day; to air it, record it with --replay"
	whyCopied     = "it came all at once, like a copy, and the games here grow as they are played; it airs if it goes on, or else record it with --replay"
	whySide       = "it does not look like a game; if it is one, name its kind with --include"
	whyUnreadable = "it cannot be read; check its permissions"
)

// evidence is what has been seen of a file.
type evidence struct {
	// unread has it read at the next look, whatever its stamp.
	unread bool
	// old is a file that was there at the start, and missed one that came since the last run.
	old, missed bool
	// It has changed steps times since firstPoll, when it became pending, last at lastPoll.
	steps, firstPoll, lastPoll int
	// disguised is a change that kept the file's size and time.
	disguised bool
	// dormant is a file that is long finished, and still starts as it did.
	dormant bool
	told    string
}

func (e *evidence) growing() bool {
	return e.steps >= growthSteps && e.lastPoll-e.firstPoll >= growthPolls
}

// A habit is how the games of one kind are written.
type habit uint8

const (
	noGames habit = iota
	unknownHabit
	// grows is a kind of which every game has grown as it was played, and inOneGo any other.
	grows
	inOneGo
)

type judge struct {
	start, lastRun time.Time
	// told is set if the user has said which names are games.
	told  bool
	known *catalogue
	// history is what has been recorded here, and stamps are those of the old files.
	history *History
	stamps  map[Stamp]bool
	// bySize has the old files, and downloads the paths to which a tool is fetching one.
	bySize    map[int64][]*File
	downloads map[string]bool
	// usual are the kinds of the old games.
	usual map[string]bool
	// kinds are those of the games that have been taken. namesakes are those games and the old
	// ones, by their paths with and without the extension.
	kinds     map[string]habit
	namesakes map[string]*File
	// newcomers counts the pending files of each kind.
	newcomers map[string]int
	// hasReplays is set once a game has been seen that is no document.
	hasReplays bool
}

func newJudge(cfg Config) judge {
	j := judge{
		start: cfg.Start.Add(-clockSlack), lastRun: cfg.History.Started, told: len(cfg.Include) > 0, known: newCatalogue(),
		history: cfg.History, stamps: map[Stamp]bool{}, kinds: map[string]habit{}, namesakes: map[string]*File{},
		bySize: map[int64][]*File{}, downloads: map[string]bool{}, usual: map[string]bool{},
	}
	for _, game := range cfg.History.games {
		if j.known.sums[game.Sum] = true; game.Habit != noGames {
			j.kinds[game.Kind] = game.Habit
		}
	}
	return j
}

func (j *judge) noteOld(file *File) {
	j.stamps[StampOf(file.info).portable()] = true
	j.bySize[file.info.Size()] = append(j.bySize[file.info.Size()], file)
	j.noteName(file)
}

// noteUsualKinds finds the kinds of which there are several old games. Of the files that
// share a name, the game is the largest.
func (j *judge) noteUsualKinds(old []*File) {
	games := map[string]*File{}
	for _, file := range old {
		if stem := stemOf(file.path); games[stem] == nil || file.info.Size() > games[stem].info.Size() {
			games[stem] = file
		}
	}
	seen := map[string]bool{}
	for _, file := range games {
		kind := kindOf(file.path)
		if seen[kind] && !document.MatchString(kind) {
			j.usual[kind] = true
		}
		seen[kind] = true
	}
}

func (j *judge) noteDownload(path string) {
	if len(j.downloads) < maxDownloads {
		j.downloads[path] = true
	}
}

func (f *File) isUnreadOld() bool { return f.old && f.print.Size == 0 }

// isBack reports whether a file has the name and size of an old one that went before it was read.
func (j *judge) isBack(file *File) bool {
	return slices.ContainsFunc(j.bySize[file.info.Size()], func(old *File) bool {
		return old.isUnreadOld() && filepath.Base(old.path) == filepath.Base(file.path)
	})
}

func (j *judge) noteGame(file *File) {
	j.noteHabit(file, unknownHabit)
	j.noteName(file)
}

func (j *judge) noteHabit(file *File, seen habit) {
	kind := kindOf(file.path)
	j.kinds[kind] = max(j.kinds[kind], seen)
}

func (j *judge) noteName(file *File) {
	if !document.MatchString(kindOf(file.path)) {
		j.namesakes[file.path], j.namesakes[stemOf(file.path)], j.hasReplays = file, file, true
	}
}

// isMissed reports whether an old file has come since the last run began, and did not air.
func (j *judge) isMissed(file *File) bool {
	return file.print.Size > 0 && !j.lastRun.IsZero() && file.info.ModTime().After(j.lastRun) && !j.history.Has(file.print)
}

// observe takes in how a file that is not taken looks now, and reports whether that is news.
func (j *judge) observe(file *File, info fs.FileInfo, now Print, poll int, pending bool) bool {
	if file.isUnreadOld() && info.Size() == file.info.Size() {
		file.print = now
		j.known.add(file, false)
		return false
	}
	if now.Sum == file.print.Sum {
		return false
	}
	if !pending && file.steps == 0 || file.missed {
		file.firstPoll = poll
	}
	file.dormant = (file.dormant || file.old && file.info.ModTime().Before(j.start.Add(-dormantTime))) && now.startsAs(file.print)
	file.disguised = file.print.Size > 0 && os.SameFile(file.info, info) && StampOf(file.info).portable() == StampOf(info).portable()
	file.steps, file.lastPoll, file.old, file.missed = file.steps+1, poll, false, false
	return true
}

// objection says why a file is no game to record, as far as can be told now. The games
// that are being recorded are in live.
func (j *judge) objection(file *File, live *catalogue, still bool) string {
	stale := file.info.ModTime().Before(j.start) || j.stamps[StampOf(file.info).portable()]
	switch {
	case file.missed:
		return whyMissed
	case j.known.has(file, still) || live.has(file, still) || j.isBack(file):
		return whyKnown
	case stale && !file.disguised && !file.growing(): // the clock of a network drive may be behind ours
		return whyOld
	case file.dormant && !file.growing():
		return whyEdited
	case j.downloads[file.path] && !file.growing():
		return whyFetched
	case j.isDated(file) && !file.growing():
		return whyDated
	case j.isSideFile(file):
		return whySide
	case !j.told && j.kinds[kindOf(file.path)] == grows && file.lastPoll-file.appeared < copyPolls:
		return whyCopied
	}
	return ""
}

// isDated reports whether a file's contents, or else its name, say that its game is an old one.
func (j *judge) isDated(file *File) bool {
	day := cmp.Or(file.print.played, lastDay(dayInName, filepath.Base(file.path)))
	return !day.IsZero() && day.Add(daySlack).Before(j.start)
}

// knowsNoGames reports whether nothing shows yet what the games here look like.
func (j *judge) knowsNoGames() bool { return !j.told && len(j.kinds) == 0 && len(j.usual) == 0 }

// awaitsSibling reports whether a file is too small for a first game, unless more of its kind come.
func (j *judge) awaitsSibling(file *File) bool {
	return j.knowsNoGames() && !file.print.text && file.print.Size < noteSize && j.newcomers[kindOf(file.path)] < 2
}

// mayPrecedeGame reports whether a file could be a note on the first game, which is about to begin.
func (j *judge) mayPrecedeGame(file *File) bool {
	return j.knowsNoGames() && file.steps == 1 && file.print.Size < noteSize
}

func (j *judge) isSideFile(file *File) bool {
	kind, namesake := kindOf(file.path), j.namesakes[stemOf(file.path)]
	switch {
	case temporary.MatchString(file.path) && !file.growing():
		return true
	case j.told || j.kinds[kind] != noGames && !document.MatchString(kind):
		return false
	case document.MatchString(kind):
		return j.hasReplays || j.kinds[kind] == noGames && !file.growing()
	case namesake != nil && kindOf(namesake.path) != kind:
		return !file.growing() || file.print.Size <= namesake.print.Size
	case j.knowsNoGames():
		return !replay.MatchString(kind) && !file.growing() && (file.print.text || j.awaitsSibling(file))
	}
	return !j.usual[kind] && !file.growing()
}

// dismiss puts a file to rest, and reports whether the user has yet to hear of it.
func (j *judge) dismiss(file *File, why string) bool {
	if delete(j.downloads, file.path); why == whyOld || why == whyFetched {
		j.known.add(file, false)
	}
	if !slices.Contains([]string{whySide, whyEdited, whyDated, whyCopied}, why) { // a slow game's changes add up, but a backup's do not
		file.steps = 0
	}
	isNews := file.told != why
	file.told, file.missed = why, false
	return isNews
}
