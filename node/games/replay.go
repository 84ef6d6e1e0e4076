package games

import (
	"fmt"
	"io"

	"github.com/delaycast/delaycast/node"
)

// MaxReplay bounds a replay that is read, also after decompression.
const MaxReplay = 256 << 20

// A Format is a kind of replay file.
type Format struct {
	// Name is for programs, and Title for people.
	Name, Title, Extension string
	// Is reports whether a file's first 4 KiB are of this kind.
	Is func(head []byte) bool
	// Read may change the file. Its error names the offset of the damage.
	Read func(file []byte) (*Replay, error)
	// OwnMatch says that such a file can be sent only in a match of the game with this Name.
	OwnMatch bool
}

// Load reads all of a file of this format.
func (f Format) Load(r io.Reader) (*Replay, error) {
	file, err := io.ReadAll(io.LimitReader(r, MaxReplay+1))
	if err != nil {
		return nil, err
	} else if len(file) > MaxReplay {
		return nil, fmt.Errorf("the replay goes on past byte %d, which is the limit", MaxReplay)
	}
	replay, err := f.Read(file)
	if err != nil {
		return nil, fmt.Errorf("the %s replay is damaged: %w", f.Title, err)
	}
	replay.Format = f
	return replay, nil
}

// A Replay is a finished game, as the records that it would have written while it
// was played.
type Replay struct {
	Format Format
	// Records are at the game's own pace. None is empty, and their times never fall. Unless the
	// format says otherwise, they join into the file as the game first wrote it.
	Records []node.Record
	// Rewrites are what the game filled in when it had finished.
	Rewrites []node.Record
	// FirstFrame is the index of the record in which the game proper starts. Those
	// before it hold settings and the lobby. It is len(Records) if the game never started.
	FirstFrame int
	// Unpacked is the extension of the file that the records make, if that is not the one read.
	Unpacked string
	// Short says why the game's end is missing, if the format tells.
	Short error
}
