package gamefile

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"io"
	"slices"
	"time"
)

const (
	// edge is how much of a file's start, and of its end, is in its print.
	edge = 4096
	// sample is how much is read at each other place.
	sample = 256
)

// A Print knows a game by samples of its bytes, whatever its name and times. It leaves
// out zeros at the end, which may be room that was reserved.
type Print struct {
	// Size is 0 for a file that holds nothing yet.
	Size int64
	Sum  uint64
	// body is like Sum, but without the start, where headers change. A small file has none.
	body uint64
	// starts are sums of the first 1, 2, 4... bytes, by which a copy is known before it is whole.
	starts []uint64
	// text is set if the file starts as plain text.
	text bool
	// played is the day that a finished file gives for its game, if its format is known.
	played time.Time
}

// PrintOf reads a file of some size, in a number of places that grows with its logarithm.
func PrintOf(file io.ReaderAt, size int64) (Print, error) {
	s := sampler{file: file}
	p, sum := Print{Size: s.filled(size)}, fnv.New64a()
	head := s.read(0, min(p.Size, edge))
	for end := int64(1); end <= p.Size; end *= 2 {
		if end <= edge {
			sum.Write(head[end/2 : end])
		} else {
			sum.Write(s.read(end-sample, end))
		}
		p.starts = append(p.starts, sum.Sum64())
	}
	body := fnv.New64a()
	body.Write(binary.LittleEndian.AppendUint64(nil, uint64(p.Size)))
	if p.Size >= 4*sample {
		body.Write(s.read(p.Size/4, p.Size/4+sample))
		body.Write(s.read(p.Size/2, p.Size/2+sample))
		ending := s.read(p.Size-min(p.Size/2, edge), p.Size)
		body.Write(ending)
		p.body, p.played = body.Sum64(), lastDay(slippiStart, string(ending))
	}
	sum.Write(body.Sum(head))
	p.Sum, p.text = sum.Sum64(), !slices.ContainsFunc(head, isControl)
	return p, s.err
}

func isControl(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' }

// startsAs reports whether two prints agree as far as the starts of both go.
func (p Print) startsAs(other Print) bool {
	n := min(len(p.starts), len(other.starts))
	return n == 0 || p.starts[n-1] == other.starts[n-1]
}

func printAt(path string, size int64) (Print, error) {
	if size == 0 {
		return Print{}, nil
	}
	file, err := Open(path)
	if err != nil {
		return Print{}, err
	}
	defer func() { _ = file.Close() }() // it was only read
	return PrintOf(file, size)
}

// A sampler keeps the first error, after which it reads zeros.
type sampler struct {
	file io.ReaderAt
	err  error
}

func (s *sampler) read(from, to int64) []byte {
	data := make([]byte, to-from)
	if s.err == nil && from < to {
		_, s.err = s.file.ReadAt(data, from)
	}
	return data
}

// filled finds where the zeros at a file's end begin, by halving.
func (s *sampler) filled(size int64) int64 {
	low, high := int64(0), size
	for at := size; low < high; at = low + (high-low+1)/2 {
		from := max(at-edge, low)
		switch end := from + int64(len(bytes.TrimRight(s.read(from, at), "\x00"))); {
		case end > from && at == high:
			return end
		case end > from:
			low = end
		default:
			high = from
		}
	}
	return low
}
