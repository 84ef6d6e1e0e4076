package versions

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/delaycast/delaycast/node"
)

// A few bytes of edits make a whole version, so their number is bounded by the play's time.
const (
	leastGap = 50 * time.Millisecond
	spare    = 16
)

// A Decoder reads one round, from its start or from a keyframe.
type Decoder struct {
	version, room []byte
	count         int
}

// Version returns the newest, or nil. It is good until the next [Decoder.Apply].
func (d *Decoder) Version() []byte { return d.version }

// Apply goes on to a record's version. After an error, which is [node.ErrIncomplete], the last one stands.
func (d *Decoder) Apply(record node.Record) error {
	d.count++
	next, problem := d.build(record)
	if problem != "" {
		return fmt.Errorf("%w: the version that was saved %v into the round %s", node.ErrIncomplete, record.Time, problem)
	}
	d.version, d.room = next, d.version
	return nil
}

func (d *Decoder) build(record node.Record) (next []byte, problem string) {
	data, next := record.Data, d.room[:0]
	switch {
	case d.count > spare+int(record.Time/leastGap):
		return nil, "follows too many others"
	case record.Section != node.Body || len(data) < 2 || data[0] > edits:
		return nil, "is of a kind that this version of delaycast does not know"
	case data[0] == whole && len(data) > 1+MaxSize:
		return nil, "is too large"
	case data[0] == whole:
		return append(next, data[1:]...), ""
	case d.version == nil:
		return nil, "has no earlier one to change"
	}
	data, damaged := data[1:], false
	number := func(limit int) int {
		n, size := binary.Uvarint(data)
		if damaged = damaged || size <= 0 || n > uint64(max(limit, 0)); damaged {
			return 0
		}
		data = data[size:]
		return int(n)
	}
	for len(data) > 0 && !damaged {
		added := min(number(MaxSize-len(next)), len(data))
		next, data = append(next, data[:added]...), data[added:]
		length := number(min(len(d.version), MaxSize-len(next)))
		from := number(len(d.version) - length)
		next = append(next, d.version[from:from+length]...)
	}
	if damaged || len(next) == 0 {
		return nil, "is damaged or too large"
	}
	return next, ""
}
