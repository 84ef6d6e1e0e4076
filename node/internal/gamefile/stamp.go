package gamefile

import "io/fs"

// A Stamp differs after a write to a file. Where the system notes changes of its own
// accord, it does so even if the writer has kept the size and set the time back.
type Stamp struct{ size, modified, changed int64 }

// StampOf returns the stamp of a file as info describes it.
func StampOf(info fs.FileInfo) Stamp {
	return Stamp{info.Size(), info.ModTime().UnixNano(), changeTime(info)}
}

// portable is the part that a copy or a rename keeps.
func (s Stamp) portable() Stamp { return Stamp{size: s.size, modified: s.modified} }
