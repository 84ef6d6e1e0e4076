package rewrite

import "github.com/delaycast/delaycast/blocks"

// An Outline is what it takes to write a revised play's finished file from front to back:
// one pass over the records finds which of their bytes remain, and a second gives those.
type Outline struct {
	size      uint64
	revisions int
	// floors are the revisions that no later one starts below, so their offsets rise.
	floors []floor
}

type floor struct {
	revision int
	offset   uint64
}

// Add takes the play's next record.
func (o *Outline) Add(r blocks.Record) {
	if r.Section == blocks.Revision {
		for len(o.floors) > 0 && o.floors[len(o.floors)-1].offset >= r.Offset {
			o.floors = o.floors[:len(o.floors)-1]
		}
		o.revisions++
		o.size, o.floors = r.Offset, append(o.floors, floor{o.revisions, r.Offset})
	}
	if r.Section != blocks.Rewrite {
		o.size += uint64(len(r.Data))
	}
}

// Size returns the size of the file.
func (o *Outline) Size() uint64 { return o.size }

// Revised reports whether the play has had a revision.
func (o *Outline) Revised() bool { return o.revisions > 0 }

// Remains returns a function that takes the same records again, and returns the part of
// each that is in the file, and its place. The parts follow each other without a gap.
func (o *Outline) Remains() func(blocks.Record) (at uint64, data []byte) {
	floors, revisions, size := o.floors, 0, uint64(0)
	return func(r blocks.Record) (uint64, []byte) {
		switch r.Section {
		case blocks.Rewrite:
			return size, nil
		case blocks.Revision:
			if size, revisions = r.Offset, revisions+1; len(floors) > 0 && floors[0].revision == revisions {
				floors = floors[1:]
			}
		}
		at, data := size, r.Data
		if size += uint64(len(data)); len(floors) > 0 && size > floors[0].offset {
			data = data[:floors[0].offset-min(at, floors[0].offset)]
		}
		return at, data
	}
}
