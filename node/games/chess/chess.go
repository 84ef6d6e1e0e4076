package chess

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/versions"
)

// Name is the game's [node.Settings.Game].
const Name = "chess"

// Game is the [games.Game] of chess.
type Game struct{}

var _ games.Exporter = Game{}

// About describes the game.
func (Game) About() games.About {
	return games.About{
		Name: Name, Aliases: []string{"pgn"}, Title: "Chess", Extension: ".pgn", Versioned: true, Watch: games.Raw.Watch,
		Record: []games.Need{{Flag: "--follow", Value: "PATH", Question: "The PGN file that the boards' software saves, or its folder"}},
	}
}

// Replay records a file as a round of one version.
func (Game) Replay(_ context.Context, file io.Reader, _ float64, seat games.Seat) error {
	data, err := io.ReadAll(io.LimitReader(file, versions.MaxSize+1))
	if err != nil {
		return err
	}
	s, err := parse(data)
	if err == nil {
		err = s.checkEnd(nil)
	}
	if err != nil {
		return games.Refuse("it is no whole PGN file: %w", err)
	}
	play, err := seat.Record(node.PlayConfig{Name: joinedName})
	if err != nil {
		return err
	}
	return play.CloseWithError(play.WriteRecord(new(versions.Encoder).Encode(data, time.Now())))
}

// Serve refuses: chess programs read files.
func (Game) Serve(context.Context, games.ServeConfig, games.Rounds) error {
	return games.Refuse("no chess program connects to delaycast: write the games with -o FILE or --out-dir DIR, and open that")
}

// A Board is the newest version of a round, as far as its records have been applied.
type Board = versions.Decoder

// damage is a fault at a line of a file.
type damage struct {
	line int
	what string
	// foreign says that no save of a PGN file looks so, however it is cut.
	foreign bool
}

func (d *damage) Error() string { return fmt.Sprintf("at line %d, %s", d.line, d.what) }
