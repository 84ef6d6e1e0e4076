package games

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"strings"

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

// About is what commands and pages say of a game.
type About struct {
	// Name is its [node.Settings.Game], and Aliases are what else people may type for it.
	Name    string
	Aliases []string
	Title   string
	// Extension ends the name of a round's file.
	Extension string
	// Versioned says that a round is one version of a file after another, so that a spectator needs
	// nothing from before the newest keyframe.
	Versioned bool
	// Record and Watch are what a newcomer must give those commands.
	Record, Watch []Need
}

// UsualWatch writes out the flags for watching, with their usual values.
func (a About) UsualWatch() string {
	var words []string
	for _, need := range a.Watch {
		words = append(words, strings.TrimSpace(need.Flag+" "+cmp.Or(need.Usual, need.Value)))
	}
	return strings.Join(words, " ")
}

// A Need is a flag, and how to ask for its value.
type Need struct {
	// Value stands for the value in a hint, such as ADDR. Without one, the flag is given bare.
	Flag, Value string
	// Usual is the answer for somebody who has no wish of their own, if there is one.
	Question, Usual string
}

// Raw describes a match of opaque bytes, which has no [Game].
var Raw = About{
	Name: "raw", Title: "any other game",
	Record: []Need{{Flag: "--follow", Value: "FOLDER", Question: "The game's replay folder, or the file that it writes"}},
	Watch:  []Need{{Flag: "--out-dir", Value: "FOLDER", Question: "The folder to write its replays in", Usual: "replays"}},
}

// ListenAt is the need of a game that connects to delaycast.
func ListenAt(usual string) Need {
	return Need{Flag: "--game-listen", Value: "ADDR", Question: "The address that your game will connect to", Usual: usual}
}

// A Seat is where a game is recorded.
type Seat interface {
	// Record opens a play. Plays with one game id are one round; the id may be empty.
	Record(node.PlayConfig) (Play, error)
	// Resume is [node.Player.Resume].
	Resume(ctx context.Context, cfg node.PlayConfig, read func(node.Record) error) (Play, error)
	// Follow is [node.Player.Follow].
	Follow(ctx context.Context, path string, cfg node.FollowConfig) error
}

// SeatOf returns the seat that a player records in. Each play gets the details, over any of the game's own.
func SeatOf(player *node.Player, details map[string]string) Seat { return seat{player, details} }

type seat struct {
	*node.Player
	details map[string]string
}

func (s seat) Record(cfg node.PlayConfig) (Play, error) {
	cfg.Details = s.over(cfg.Details)
	return playOf(s.Player.Record(cfg))
}

func (s seat) Resume(ctx context.Context, cfg node.PlayConfig, read func(node.Record) error) (Play, error) {
	cfg.Details = s.over(cfg.Details)
	return playOf(s.Player.Resume(ctx, cfg, read))
}

func playOf(recorder *node.Recorder, err error) (Play, error) {
	if err != nil {
		return nil, err
	}
	return recorder, nil
}

func (s seat) Follow(ctx context.Context, path string, cfg node.FollowConfig) error {
	cfg.Details = s.over(cfg.Details)
	return s.Player.Follow(ctx, path, cfg)
}

func (s seat) over(own map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, own)
	maps.Copy(all, s.details)
	return all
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
