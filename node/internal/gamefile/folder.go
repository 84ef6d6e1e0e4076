package gamefile

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// turnSize is how many folders, empty files and other files one poll looks at.
	turnSize = 64
	// namesPerLook names in a listing cost as much as looking at one file.
	namesPerLook = 8
	// printedAtOnce of the newest old files are read at the start, and the rest by the sweep.
	printedAtOnce = 256
	// likelyFiles are looked at in every poll: the newest at the start, and then the last recorded.
	likelyFiles = 8
)

// Config describes a folder that is followed.
type Config struct {
	Root string
	// Skip is a folder to stay out of.
	Skip    fs.FileInfo
	Include Patterns
	// Admits, if set, leaves out the files and folders for which it is false.
	Admits func(path string, isDir bool) bool
	// Start is when the following began. What was last written before that is old.
	Start time.Time
	// History is what earlier runs have recorded there.
	History *History
}

// A Folder finds the new games in a folder and its subfolders. A new name shows in
// its folder's time, so that is what is watched; a slow sweep finds the rest. Links,
// and names that start with a dot, are left out. It counts time in polls.
type Folder struct {
	Config
	folders map[string]*folder
	files   map[string]*File
	// empty files hold nothing that can be read, so far.
	empty map[string]bool
	// pending and taken are the files in those states.
	pending, taken map[*File]bool
	likely         []*File
	judge

	folderTurn, emptyTurn, sweep []string
	credit, polls                int
	initial, last                bool
	news                         []News

	lstat   func(string) (fs.FileInfo, error)
	readDir func(string) ([]fs.DirEntry, error)
}

type folder struct {
	changed int64
	names   int
	// again has it listed once more, since two changes can get the same time.
	again bool
}

// A File is one that a [Folder] knows. It is pending from a change until it has been
// judged, taken from when it is found to be a game until [Folder.Done], and else at rest.
type File struct {
	path  string
	info  fs.FileInfo
	print Print // of size 0 in an old file that has not been read yet
	// appeared is the poll that first found it, empty or not.
	appeared int
	evidence
}

// Path returns where the file was last seen.
func (f *File) Path() string { return f.path }

// Print returns the print that the file had then.
func (f *File) Print() Print { return f.print }

// News is what a poll has found.
type News struct {
	*File
	Kind Kind
	// Why explains Skipped, and says what to do if that is wrong.
	Why string
}

// A Kind of news.
type Kind uint8

// The kinds.
const (
	Game    Kind = iota // it is now taken
	Renamed             // one that is taken
	Skipped             // for now; it is judged again if it changes
)

// NewFolder returns a watcher that knows no file yet.
func NewFolder(cfg Config) *Folder {
	return &Folder{
		Config: cfg, folders: map[string]*folder{}, files: map[string]*File{}, empty: map[string]bool{},
		pending: map[*File]bool{}, taken: map[*File]bool{}, judge: newJudge(cfg), lstat: os.Lstat, readDir: os.ReadDir,
	}
}

// SkipPresent makes the files that hold anything now old, and returns them, newest first.
// It must come first. Those that then grow are games all the same.
func (f *Folder) SkipPresent() []*File {
	f.initial = true
	f.look(f.Root)
	f.initial = false
	old := slices.SortedFunc(maps.Values(f.files), func(a, b *File) int { return byAge(b, a) })
	for i, file := range old {
		if f.noteOld(file); i < printedAtOnce {
			f.look(file.path)
		}
		if f.isMissed(file) {
			file.missed, f.pending[file] = true, true
		}
	}
	f.noteUsualKinds(old)
	f.likely = slices.Clone(old[:min(len(old), likelyFiles)])
	return old
}

func byAge(a, b *File) int {
	return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), cmp.Compare(a.path, b.path))
}

// Poll returns what has happened since the last one, with the games oldest first.
func (f *Folder) Poll() []News {
	if f.polls++; len(f.folders) == 0 {
		f.look(f.Root)
	}
	for _, path := range slices.Concat(turn(&f.folderTurn, f.folders), turn(&f.emptyTurn, f.empty)) {
		f.look(path)
	}
	for _, file := range slices.Concat(slices.Collect(maps.Keys(f.taken)), slices.Collect(maps.Keys(f.pending)), f.likely) {
		if f.taken[file] {
			f.look(filepath.Dir(file.path)) // for its new name, before we see what has its old one
		}
		f.look(file.path)
	}
	f.sweepOn()
	f.decide()
	news := f.news
	f.news = nil
	return news
}

// LastPoll is a Poll that puts off no game to see what else comes.
func (f *Folder) LastPoll() []News {
	f.last = true
	return f.Poll()
}

func (f *Folder) sweepOn() {
	if len(f.sweep) == 0 {
		f.sweep = slices.AppendSeq(slices.Collect(maps.Keys(f.files)), maps.Keys(f.folders))
	}
	for f.credit = min(f.credit, 0) + turnSize; f.credit > 0 && len(f.sweep) > 0; f.sweep = f.sweep[1:] {
		if d := f.folders[f.sweep[0]]; d != nil {
			d.again, f.credit = true, f.credit-d.names/namesPerLook
		}
		f.credit--
		f.look(f.sweep[0])
	}
}

// turn takes the next few keys of a map, which it goes through again and again.
func turn[V any](rest *[]string, all map[string]V) (next []string) {
	if len(*rest) == 0 {
		*rest = slices.Collect(maps.Keys(all))
	}
	n := min(len(*rest), turnSize)
	next, *rest = (*rest)[:n], (*rest)[n:]
	return next
}

// decide judges the pending files that an earlier poll has seen too: a tool that copies
// a file has set its times, or renamed it, by then.
func (f *Folder) decide() {
	if len(f.pending) == 0 {
		return
	}
	live := newCatalogue()
	for file := range f.taken {
		live.add(file, true)
	}
	f.newcomers = map[string]int{}
	for file := range f.pending {
		if file.firstPoll < f.polls {
			f.newcomers[kindOf(file.path)]++
		}
	}
	var games []*File
	// Of files that come together, the game is larger than what lies beside it.
	for _, file := range slices.SortedFunc(maps.Keys(f.pending), func(a, b *File) int { return cmp.Or(cmp.Compare(b.print.Size, a.print.Size), byAge(a, b)) }) {
		if file.firstPoll == f.polls || !f.pending[file] {
			continue
		}
		f.readOldOfSize(file.info.Size())
		still := f.polls-file.lastPoll >= patience
		switch why := f.objection(file, live, still); {
		case why == "" && f.mayPrecedeGame(file) && !still && !f.last:
		case why == "":
			f.Take(file)
			games = append(games, file)
		case still || f.last:
			if why != whySide || !f.awaitsSibling(file) {
				delete(f.pending, file)
			}
			if f.dismiss(file, why) {
				f.news = append(f.news, News{file, Skipped, why})
			}
		}
	}
	for _, file := range slices.SortedFunc(slices.Values(games), byAge) {
		f.news = append(f.news, News{File: file, Kind: Game})
	}
}

// readOldOfSize reads, ahead of the sweep, the old files of which a new one may be a copy.
func (f *Folder) readOldOfSize(size int64) {
	for _, file := range f.bySize[size] {
		if file.isUnreadOld() && f.files[file.path] == file {
			f.look(file.path)
		}
	}
}

// Take keeps Poll from returning a file as a game until [Folder.Done].
func (f *Folder) Take(file *File) {
	os.SameFile(file.info, file.info) // Windows finds out which file it is now, by its present name
	delete(f.pending, file)
	f.taken[file], file.evidence = true, evidence{steps: file.steps, firstPoll: file.firstPoll, lastPoll: file.lastPoll}
	f.noteGame(file)
}

// Taken reports whether a file is between [Folder.Take] and [Folder.Done].
func (f *Folder) Taken(file *File) bool { return f.taken[file] }

// noteGrowth learns from a change to a taken file how its kind is written.
func (f *Folder) noteGrowth(file *File) {
	file.steps, file.lastPoll = file.steps+1, f.polls
	kind := kindOf(file.path)
	if !file.growing() || f.kinds[kind] != unknownHabit {
		return
	}
	for other := range f.taken {
		if other.steps == 1 && kindOf(other.path) == kind {
			return
		}
	}
	f.noteHabit(file, grows)
}

// Done says which game has been recorded from a file, and returns the note for the history.
// What the file holds now is judged anew.
func (f *Folder) Done(file *File, recorded Print) Recorded {
	if file.steps == 1 {
		f.noteHabit(file, inOneGo)
	}
	note := recorded.Recorded()
	note.Kind, note.Habit = kindOf(file.path), f.kinds[kindOf(file.path)]
	delete(f.taken, file)
	file.print = recorded
	f.known.add(file, true)
	file.evidence = evidence{unread: true}
	f.likely = append([]*File{file}, f.likely[:min(len(f.likely), likelyFiles-1)]...)
	f.look(file.path)
	return note
}

// Refuse puts a taken file to rest that has turned out to be no game. It is judged anew if it changes.
func (f *Folder) Refuse(file *File) {
	delete(f.taken, file)
	file.evidence = evidence{}
}

// Drop forgets a taken file that has not been recorded, so that it is new if it comes back.
func (f *Folder) Drop(file *File) {
	delete(f.taken, file)
	delete(f.files, file.path)
}

func (f *Folder) look(path string) {
	stat := f.lstat
	if path == f.Root {
		stat = os.Stat
	}
	info, err := stat(path)
	file := f.files[path]
	if err != nil && !errors.Is(err, fs.ErrNotExist) && file != nil {
		return // a passing fault must not make an old file new
	}
	delete(f.empty, path)
	if err == nil && info.Mode().IsRegular() && path != f.Root {
		delete(f.folders, path)
		f.lookAtFile(path, file, info)
		return
	}
	if !f.taken[file] {
		delete(f.files, path)
		delete(f.pending, file)
	}
	if err == nil && info.IsDir() && !os.SameFile(info, f.Skip) {
		f.list(path, info)
	} else {
		delete(f.folders, path)
	}
}

func (f *Folder) lookAtFile(path string, file *File, info fs.FileInfo) {
	if (file == nil || !f.taken[file] && !os.SameFile(file.info, info)) && f.isRenamed(path, info) {
		return
	}
	if file == nil {
		file = &File{path: path, info: info, appeared: f.polls, evidence: evidence{unread: true}}
		f.files[path] = file
	}
	if f.initial {
		if file.old, file.appeared = info.Size() > 0, -copyPolls; !file.old {
			delete(f.files, path)
			f.empty[path] = true
		}
		return
	}
	// Not every system notes a write that keeps the size and the time, so the newest is always read.
	if !file.unread && StampOf(file.info) == StampOf(info) && (len(f.likely) == 0 || file != f.likely[0]) {
		return
	}
	now, err := printAt(path, info.Size())
	if err != nil || now.Size == 0 {
		f.lookLater(file, info, err)
		return
	}
	if f.taken[file] && now.Sum != file.print.Sum {
		f.noteGrowth(file)
	} else if !f.taken[file] && f.observe(file, info, now, f.polls, f.pending[file]) {
		f.pending[file] = true
	}
	file.info, file.print, file.unread = info, now, false
}

// lookLater is for a file that holds nothing but zeros, or cannot be read.
func (f *Folder) lookLater(file *File, info fs.FileInfo, err error) {
	if f.taken[file] {
		return
	}
	if f.empty[file.path], file.unread = true, true; err == nil {
		delete(f.pending, file)
		file.info, file.print, file.old, file.dormant, file.steps = info, Print{}, false, false, 0
	} else if errors.Is(err, fs.ErrPermission) && !file.old && file.told != whyUnreadable {
		file.told = whyUnreadable
		f.news = append(f.news, News{file, Skipped, whyUnreadable})
	}
}

// isRenamed notes that a path is the new name of a file that is taken.
func (f *Folder) isRenamed(path string, info fs.FileInfo) bool {
	for file := range f.taken {
		if !os.SameFile(file.info, info) {
			continue
		}
		before := file.path
		if there, err := f.lstat(before); err == nil && os.SameFile(there, info) {
			return false // it has two names
		}
		delete(f.files, before)
		delete(f.pending, f.files[path])
		file.path, f.files[path] = path, file
		f.noteGame(file)
		f.news = append(f.news, News{File: file, Kind: Renamed})
		if d := f.folders[filepath.Dir(before)]; d != nil {
			d.again = true
		}
		return true
	}
	return false
}

func (f *Folder) list(path string, info fs.FileInfo) {
	d, changed := f.folders[path], info.ModTime().UnixNano()
	if d != nil && d.changed == changed && !d.again {
		return
	}
	entries, _ := f.readDir(path) // what cannot be listed now is tried again by the sweep
	f.folders[path] = &folder{changed, len(entries), !f.initial && (d == nil || d.changed != changed)}
	for _, entry := range entries {
		inside := filepath.Join(path, entry.Name())
		if name := downloadOf(entry.Name()); name != "" {
			f.noteDownload(filepath.Join(path, name))
		}
		if f.files[inside] == nil && f.folders[inside] == nil && !f.empty[inside] && f.admits(inside, entry) {
			f.look(inside)
		}
	}
}

func (f *Folder) admits(path string, entry fs.DirEntry) bool {
	switch name := entry.Name(); {
	case strings.HasPrefix(name, "."), f.Admits != nil && !f.Admits(path, entry.IsDir()):
		return false
	case entry.IsDir():
		return !junkFolder.MatchString(name)
	case !entry.Type().IsRegular():
		return false
	case len(f.Include) == 0:
		return !junk.MatchString(name)
	}
	inside, err := filepath.Rel(f.Root, path)
	return err == nil && f.Include.Match(inside)
}
