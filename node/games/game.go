package games

import (
	"context"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/fault"
)

// A Game connects an unmodified game to delaycast. What it cannot do, it refuses
// with an error that is [node.ErrInvalid].
type Game interface {
	About() About
	// Capture records one play for each game that is played, until ctx ends. A fault
	// of recording never disturbs the game.
	Capture(ctx context.Context, cfg CaptureConfig, seat Seat) error
	// Replay records a finished replay as one play, at speed times the game's pace.
	Replay(ctx context.Context, file io.Reader, speed float64, seat Seat) error
	// Serve shows one round after another to the spectator's game, until ctx ends or
	// rounds has no more.
	Serve(ctx context.Context, cfg ServeConfig, rounds Rounds) error
}

// An Exporter is a [Game] whose records are not simply the bytes of its file.
type Exporter interface {
	// Export writes a round as a replay file that the game plays. After an error from
	// the round, what it has written is still such a file.
	Export(w io.Writer, round Round) error
}

// A Replaceable is an output that may be able to hold one version of a file after another.
type Replaceable interface {
	// CanEdit reports whether Replace may be called, in the place of Write.
	CanEdit() bool
	// Replace puts in a version all at once.
	Replace(version []byte) error
}

// Refuse returns an error that is [node.ErrInvalid] without saying so in its text.
func Refuse(format string, args ...any) error { return fault.Invalid(format, args...) }

// A Joiner is a [Game] whose servers can be joined as a spectator.
type Joiner interface {
	Game
	// CheckJoin returns what Capture would refuse in cfg before it asks the server.
	CheckJoin(cfg CaptureConfig) error
}

// A Packer is a [Game] with a second kind of file, which a user asks for by its extension.
type Packer interface {
	WritingAs(extension string) Game
}

// WritingTo returns the game whose file is of the kind that a path asks for.
func WritingTo(game Game, path string) Game {
	if packer, ok := game.(Packer); ok {
		return packer.WritingAs(filepath.Ext(path))
	}
	return game
}

// Rounds returns the next round at once, even if that has not begun, or [io.EOF].
// The round stops when ctx ends.
type Rounds func(ctx context.Context) (Round, error)

// A Round is a [node.Viewer], or a round in a [node.Archive].
type Round interface {
	Next() (node.Record, error)
}

// CaptureConfig says where a game is. At most one of Follow, Listen and Join is set.
type CaptureConfig struct {
	// Follow is the file or folder that the game writes, and Files says how it is followed.
	Follow string
	Files  node.FollowConfig
	// Memory is the path of a file in which the game may keep what this seat has aired from there.
	Memory string
	// Listen is where the player's game connects, and Server where it is forwarded to.
	Listen, Server string
	// Join is a server to join as a spectator, with Name and Password.
	Join, Name, Password string
	// Version is the game's version to give when joining, if the server checks it.
	Version string
	// Once makes the capture return after one game on that server, or if the server is not there.
	Once bool
	// Logger must not be nil.
	Logger *slog.Logger
}

// ServeConfig says how a spectator's game is served.
type ServeConfig struct {
	// Listen is where the game connects.
	Listen string
	// Launch, if set, is the game's program. It is started for each round, with files
	// written in Dir.
	Launch, Dir string
	// Args are the user's further arguments for that program.
	Args []string
	// Chat, if set, is shown in the game, and is told what the spectator types or marks
	// there. A game that has no chat of its own ignores it.
	Chat Chat
	// Logger must not be nil.
	Logger *slog.Logger
}

// A Chat is a [node.Spectator].
type Chat interface {
	Listen(context.Context) <-chan node.Message
	Say(node.Message) error
}
