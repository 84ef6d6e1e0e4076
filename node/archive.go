package node

import (
	"io"
	"time"

	"github.com/delaycast/delaycast/node/internal/archive"
)

// An Archive is a .dcast file: one round, with its keys, signed by the host. It can
// be read without a ticket, and opens no other round.
type Archive struct{ archive *archive.Archive }

// OpenArchive opens an archive and checks the host's signature, which covers every
// byte. Anybody can sign an archive: [Archive.CheckHost] says whose it is.
func OpenArchive(path string) (*Archive, error) {
	a, err := archive.Open(path)
	if err != nil {
		return nil, err
	}
	return &Archive{a}, nil
}

// CheckHost checks that the archive is of a ticket's match, and signed by its host.
func (a *Archive) CheckHost(t Ticket) error { return a.archive.CheckHost(t.ticket) }

// Game returns the match's [Settings.Game].
func (a *Archive) Game() string { return a.archive.Terms.Game }

// Tournament returns the name of the one that the archive's match is of, or "".
func (a *Archive) Tournament() string { return a.archive.Terms.Tournament }

// IsCopy reports whether the archive holds only one seat's copy of a same-game round, which has an archive of its own.
func (a *Archive) IsCopy() bool { return a.archive.Terms.SameGame && a.archive.Manifest.Game == nil }

// Export writes the game's finished file, with its rewrites in place, checking every
// signature and key on the way.
// For an incomplete round it writes all that comes before the first hole, and
// returns [ErrIncomplete].
func (a *Archive) Export(w io.Writer) error { return a.archive.Export(w) }

// Next returns the round's records one by one, and ends as [Viewer.Next] does.
func (a *Archive) Next() (Record, error) { return recordOf(a.archive.Next()) }

// NextEdit is [Archive.Next] for a caller that can also apply a [Revision].
func (a *Archive) NextEdit() (Record, error) { return recordOf(a.archive.NextEdit()) }

// Details returns the play's [PlayConfig.Details], as far as the round has been read.
func (a *Archive) Details() map[string]string { return a.archive.Details() }

// Close closes the file.
func (a *Archive) Close() error { return a.archive.Close() }

// Verify checks what [Archive.Export] checks, and the signatures of the blocks that
// it has no need of. With [ErrIncomplete] it still returns the report.
func (a *Archive) Verify() (Report, error) {
	r, err := a.archive.Verify()
	plays := each(r.Plays, func(p archive.PlayReport) PlayReport {
		events := each(p.Events, func(e archive.Event) Event { return Event(e) })
		return PlayReport{p.Seat, p.SeatKey, p.Play, p.Started, p.Seconds, p.Blocks, events, p.Diverged}
	})
	return Report{r.Match, r.Host, r.DelaySeconds, r.Round, plays, r.Bytes, r.SHA256, r.Problem, r.File, r.Details}, err
}

// A Report is an archive's account of its round, for settling a dispute.
type Report struct {
	Match string `json:"match"`
	// Host is the key that signed the archive, in hexadecimal.
	Host         string       `json:"host"`
	DelaySeconds float64      `json:"delay_seconds"`
	Round        int          `json:"round"`
	Plays        []PlayReport `json:"plays"`
	// Bytes and SHA256 describe what [Archive.Export] writes.
	Bytes  uint64 `json:"bytes"`
	SHA256 string `json:"sha256"`
	// Problem says what is missing; it is empty if the round is whole.
	Problem string `json:"problem,omitempty"`
	// File is as [Progress.File].
	File string `json:"file"`
	// Details are the play's last.
	Details map[string]string `json:"details,omitempty"`
}

// A PlayReport is one seat's part in a [Report].
type PlayReport struct {
	Seat string `json:"seat"`
	// SeatKey signed every block. It and Play, the play's id, are in hexadecimal.
	SeatKey string `json:"seat_key"`
	Play    string `json:"play"`
	// Started is by the player's clock.
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Blocks lists those in the archive, as in "1-310".
	Blocks string  `json:"blocks"`
	Events []Event `json:"events"`
	// Diverged says where the seat's copy parts from the round's; empty if it does not.
	Diverged string `json:"diverged,omitempty"`
}

// An Event is something that the host saw happen to a play.
type Event struct {
	// Time is by the host's clock.
	Time time.Time `json:"time"`
	// Kind is "opened", "outage", "resend", "release", "restart", "confirmed",
	// "cut", "void" or "conflict". Later versions may add others.
	Kind string `json:"kind"`
	// Blocks lists the blocks concerned, as in "4-9".
	Blocks string `json:"blocks,omitempty"`
	// Seconds is an outage's length, or the least age of a block at its release.
	Seconds float64 `json:"seconds,omitempty"`
	// Text says all of it in words.
	Text string `json:"text"`
}
