// Package blocks turns a game's records into sealed blocks, and back.
//
// A [Play] is a signed opening. A [Writer] cuts its records into encrypted, signed
// [Block] values, and a [Reader] opens them in order. A [Store] keeps blocks on
// disk, a [Set] names some of them, and an archive is a finished play in one file
// that can be checked offline. The package knows nothing of the network.
package blocks

import (
	"fmt"
	"time"
)

// The limits of the format.
const (
	// MinInterval and MaxInterval bound the interval, which is the most time between two blocks.
	MinInterval = 100 * time.Millisecond
	MaxInterval = 10 * time.Second
	// MaxPlayTime is the longest that one play can last.
	MaxPlayTime = 24 * time.Hour
	// MaxRecord is the size of the largest record.
	MaxRecord = 16 << 20
	// MaxRewritten bounds all of a play's rewrites, which a viewer holds until the
	// end. Each counts 32 bytes more than its data.
	MaxRewritten = 16 << 20
	// MaxBlock is the size of the largest encoded block.
	MaxBlock = maxPlaintext + 4096

	maxPlaintext = 1 << 20
	maxPending   = 64 << 20
	maxOpening   = 2048
	maxName      = 255
	maxNote      = 1 << 20
	// maxPieces bounds the work of opening one block.
	maxPieces = 1 << 16
	// maxRevisions bounds what a reader must remember to write a finished file in order.
	maxRevisions = 1 << 22
	// spareBlocks lets a full backlog drain after MaxPlayTime.
	spareBlocks = 128
	// extraBlocks are for a game that fills several in an interval. Small ones of 500 kB/s use them up in three hours.
	extraBlocks = 1 << 15
	// maxTime keeps arithmetic on a peer's times far from overflow.
	maxTime = 366 * 24 * time.Hour

	formatVersion = 1
)

// A VersionError reports data in a format that this build does not know.
type VersionError struct {
	// What names the kind of data, such as "archive".
	What string
	// Found is the data's version, and Known the one that this build reads.
	Found, Known uint32
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("the %s has version %d, and this delaycast knows version %d: upgrade whichever is older",
		e.What, e.Found, e.Known)
}
