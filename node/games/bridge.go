package games

import (
	"context"
	"io"
	"log/slog"
	"path"
	"strings"

	"github.com/delaycast/delaycast/node"
)

// A Bridge connects an unmodified game to delaycast. What it cannot do, it refuses
// with an error that is [node.ErrInvalid].
type Bridge interface {
	// Capture records one play for each game that is played, until ctx ends. A fault
	// of recording never disturbs the game.
	Capture(ctx context.Context, cfg CaptureConfig, seat Seat) error
	// Replay records a finished replay as one play, at speed times the game's pace.
	Replay(ctx context.Context, file io.Reader, speed float64, seat Seat) error
	// Serve shows one round after another to the spectator's game, until ctx ends or
	// rounds has no more.
	Serve(ctx context.Context, cfg ServeConfig, rounds Rounds) error
	// Export writes a round as a replay file that the game plays. After an error from
	// the round, what it has written is still such a file.
	Export(w io.Writer, round Round) error
}

// A Seat opens a play. Plays with one game id are one round; the id may be empty.
type Seat func(gameID []byte) (Play, error)

// SeatOf returns the seat that a player records in.
func SeatOf(player *node.Player) Seat { return SeatWith(player, nil) }

// SeatWith is [SeatOf] for plays that carry details.
func SeatWith(player *node.Player, details map[string]string) Seat {
	return func(gameID []byte) (Play, error) {
		recorder, err := player.Record(node.PlayConfig{GameID: gameID, Details: details})
		if err != nil {
			return nil, err
		}
		return recorder, nil
	}
}

// A Play is a [node.Recorder].
type Play interface {
	WriteRecord(node.Record) error
	SetPaused(bool)
	// Close says that the game is over, and CloseWithError that it is not.
	Close() error
	CloseWithError(error) error
}

// Rounds returns the next round at once, even if that has not begun, or [io.EOF].
// The round stops when ctx ends.
type Rounds func(ctx context.Context) (Round, error)

// A Round is a [node.Viewer], or a round in a [node.Archive].
type Round interface {
	Next() (node.Record, error)
}

// CaptureConfig says where a game is. Either Listen or Join is set.
type CaptureConfig struct {
	// Listen is where the player's game connects, and Server where it is forwarded to.
	Listen, Server string
	// Join is a server to join as a spectator, with Name and Password.
	Join, Name, Password string
	// Version is the game's version to give when joining, if the server checks it.
	Version string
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

// WithExtension completes the name of a round's file, if its player gave none or the bridge of its game writes it.
func WithExtension(file, game string) string {
	extension := map[string]string{"spring": ".sdfz", "faf": ".scfareplay"}[game]
	if extension == "" && path.Ext(file) == "" {
		extension = ".replay"
	}
	return strings.TrimSuffix(file, extension) + extension
}
