package gamefile

import (
	"bytes"
	"os"
	"slices"
)

// A catalogue holds the games that must not air, or not again.
type catalogue struct {
	sums map[uint64]bool
	// starts gives the size of the longest game that starts so.
	starts map[uint64]int64
	games  []entry
}

// An entry is a game, and the file that held it.
type entry struct {
	Print
	file  *File
	aired bool
}

func newCatalogue() *catalogue {
	return &catalogue{sums: map[uint64]bool{}, starts: map[uint64]int64{}}
}

func (c *catalogue) add(file *File, aired bool) {
	p := file.print
	if p.Size == 0 {
		return
	}
	if c.sums[p.Sum] = true; p.body != 0 {
		c.sums[p.body] = true
	}
	for _, start := range p.starts {
		c.starts[start] = max(c.starts[start], p.Size)
	}
	c.games = append(c.games, entry{p, file, aired})
}

// has reports whether a file is one of the games, or as far as it goes the start of one.
// A tool that is making a copy does not leave it still.
func (c *catalogue) has(file *File, still bool) bool {
	p := file.print
	last := len(p.starts) - 1
	if c.sums[p.Sum] || c.sums[p.body] {
		return true
	}
	return c.starts[p.starts[last]] > p.Size && slices.ContainsFunc(c.games, func(game entry) bool {
		if game.Size <= p.Size || game.starts[last] != p.starts[last] {
			return false
		}
		// The starts may all lie in a header that games have in common. In doubt, what is
		// private stays so, but no game is lost for the sake of one that has aired.
		same, known := game.goesOnAs(file)
		return same || !known && (!game.aired || !still)
	})
}

// goesOnAs reports whether the game has a file's last bytes in the same place, if it can still be read.
func (e entry) goesOnAs(file *File) (same, known bool) {
	if e.file == file || e.file.print.Sum != e.Sum {
		return false, false
	}
	was, now := e.file.sampleBefore(file.print.Size), file.sampleBefore(file.print.Size)
	known = was != nil && now != nil
	return known && bytes.Equal(was, now), known
}

// sampleBefore returns nil if the file is gone, or shorter than that.
func (f *File) sampleBefore(end int64) []byte {
	file, err := Open(f.path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // it was only read
	s := sampler{file: file}
	data := s.read(max(end-sample, 0), end)
	if info, err := file.Stat(); err != nil || s.err != nil || !os.SameFile(info, f.info) {
		return nil
	}
	return data
}
