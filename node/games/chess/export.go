package chess

import (
	"cmp"
	"io"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/versions"
)

const (
	// burstTime lets versions that come all at once be written as one, the newest.
	burstTime = 20 * time.Millisecond
	// catchUpTime is how often a viewer that is behind is asked whether it still is.
	catchUpTime = 250 * time.Millisecond
)

// Export gives an output that is a [games.Replaceable] each version as it comes, but none while a
// viewer is catching up. Any other gets the last version alone.
func (Game) Export(w io.Writer, round games.Round) error {
	var decoder versions.Decoder
	file, replaceable := w.(games.Replaceable)
	viewer, live := round.(interface{ Progress() node.Progress })
	if !replaceable || !file.CanEdit() || !live {
		var err error
		for err == nil {
			err = apply(&decoder, read(round))
		}
		return finish(err, decoder.Version(), func(version []byte) error { _, err := w.Write(version); return err })
	}
	results, done := make(chan result), make(chan struct{})
	defer close(done)
	go readAll(round, results, done)
	var due <-chan time.Time // nil while the file has the newest version
	for behind := false; ; {
		select {
		case next := <-results:
			if err := apply(&decoder, next); err != nil && due == nil {
				return finish(err, nil, nil)
			} else if err != nil {
				return finish(err, decoder.Version(), file.Replace)
			} else if due == nil {
				due = time.After(burstTime)
			}
		case <-due:
			// A viewer no longer counts as catching up when it has a few blocks to go.
			was := behind
			if due, behind = nil, viewer.Progress().Phase == node.CatchingUp; was || behind {
				due = time.After(catchUpTime)
			} else if err := file.Replace(decoder.Version()); err != nil {
				return err
			}
		}
	}
}

type result struct {
	record node.Record
	err    error
}

func read(round games.Round) result {
	record, err := round.Next()
	return result{record, err}
}

// readAll ends with the round, or at its next record after done.
func readAll(round games.Round, results chan<- result, done <-chan struct{}) {
	for next := (result{}); next.err == nil; {
		next = read(round)
		select {
		case results <- next:
		case <-done:
			return
		}
	}
}

func apply(decoder *versions.Decoder, next result) error {
	if next.err != nil {
		return next.err
	}
	return decoder.Apply(next.record)
}

// finish writes the last version, if there is one, of a round that has ended with err.
func finish(err error, version []byte, write func([]byte) error) error {
	if err == io.EOF {
		err = nil
	}
	if version == nil {
		return err
	}
	return cmp.Or(write(version), err)
}
