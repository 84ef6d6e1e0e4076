package archive

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

// Next returns the round's records one by one, and ends as [Viewer.Next] does.
func (a *Archive) Next() (blocks.Record, error) {
	record, err := a.NextEdit()
	if record.Section == blocks.Revision {
		a.stop()
		a.err = &programme.Shortfall{Seat: a.File.Plays[0].Play.Seat, Round: int(a.Manifest.Round), Problem: programme.RevisedProblem(record)}
		return blocks.Record{}, a.err
	}
	return record, err
}

// NextEdit is [Archive.Next] for a caller that can also apply a [Revision].
func (a *Archive) NextEdit() (blocks.Record, error) {
	if a.next == nil {
		a.next, a.stop = iter.Pull2(a.records)
	}
	if record, err, ok := a.next(); ok && err == nil {
		return record, nil
	} else if ok {
		a.err = err
	} else if a.err == nil {
		a.err = io.EOF
	}
	return blocks.Record{}, a.err
}

// Details returns the play's details, as far as the round has been read.
func (a *Archive) Details() map[string]string { return maps.Clone(a.details) }

// records yields the round's records, checking every signature and key on the way,
// and last of all the error if there is one.
func (a *Archive) records(yield func(blocks.Record, error) bool) {
	going := true
	a.details = nil
	var held rewrite.Held
	emit := func(records []blocks.Record) bool {
		for _, r := range held.Sift(records, false) {
			going = going && yield(r, nil)
		}
		return going
	}
	read := a.readGame
	if a.Manifest.Game == nil {
		read = func(emit func([]blocks.Record) bool) (string, error) {
			return a.readPlay(0, 1, func(_ uint64, _ keys.Key, records []blocks.Record) bool { return emit(records) })
		}
	}
	problem, err := read(emit)
	if err == nil && problem != "" {
		err = &programme.Shortfall{Seat: a.seat(), Round: int(a.Manifest.Round), Problem: problem}
	}
	if going && err != nil {
		yield(blocks.Record{}, err)
	}
	for _, r := range held.Sift(nil, err == nil) {
		going = going && yield(r, nil)
	}
}

// readPlay gives take the records of each block from first on, until take returns
// false. If the play ends before that, it returns what is missing from it.
func (a *Archive) readPlay(index int, first uint64, take func(uint64, keys.Key, []blocks.Record) bool) (problem string, err error) {
	p, history := a.File.Plays[index], a.Manifest.Plays[index]
	reader, err := blocks.NewReader(p.Play)
	if err != nil {
		return "", err
	}
	reader.SeekBlock(first)
	chain := p.Play.Chain()
	if err := chain.Extend(p.Link, p.Link.Number); err != nil {
		return "", err
	}
	conflict := conflictIn(history)
	for b, err := range p.Blocks {
		if err != nil {
			return "", fmt.Errorf("the archive does not verify: %w; get a fresh copy from the host", err)
		}
		if b.Number < first {
			continue
		}
		if b.Number != reader.Next() || b.Number == conflict {
			break
		}
		link, _ := chain.Link(b.Number)
		key := link.Key(p.Secret)
		records, err := reader.Open(b, key)
		if err != nil {
			return programme.Unreadable(reader, err), nil
		}
		if details := reader.Details(); details != nil {
			a.details = details
		}
		if a.name = cmp.Or(reader.Name(), a.name); !take(b.Number, key, records) {
			return "", nil
		}
	}
	if conflict != 0 {
		return programme.ConflictProblem(conflict), nil
	}
	return programme.WhatIsMissing(reader, p.Have, history.Known), nil
}

// readGame joins the legs of a same-game round.
func (a *Archive) readGame(emit func([]blocks.Record) bool) (problem string, err error) {
	splice, legs, final := agree.NewSplice(), programme.DecodeLegs(a.Manifest.Game.Legs), a.Manifest.Game.Final
	var clock programme.RoundClock
	var last int // the last leg's play
	for i, leg := range legs {
		index := slices.IndexFunc(a.File.Plays, func(p *blocks.ArchivedPlay) bool { return p.Play.ID == leg.Play })
		if index < 0 || splice.Enter(leg) != nil {
			return fmt.Sprintf("its seats' copies do not join at byte %d; missing: all after it", splice.Length()), nil
		}
		limit, going := uint64(math.MaxUint64), true
		last = index
		if i+1 < len(legs) {
			limit = legs[i+1].Offset
		}
		if splice.Length() >= limit {
			continue // a viewer reads nothing of it either
		}
		var spliceErr error
		problem, err = a.readPlay(index, leg.Block, func(block uint64, key keys.Key, records []blocks.Record) bool {
			records, spliceErr = splice.Take(block, key, records, limit)
			for j := range records {
				records[j].Time = clock.Place(leg.Play, records[j].Time)
			}
			going = emit(records)
			return going && spliceErr == nil && splice.Length() < limit
		})
		if err != nil || !going {
			return "", err
		} else if spliceErr != nil {
			return spliceErr.Error(), nil
		}
	}
	if splice.Length() != final.GetLength() || !splice.Matches(final.GetLength(), programme.DigestOf(final.GetDigest())) {
		return fmt.Sprintf("its body does not match the host's digest after byte %d", splice.Length()), nil
	}
	tail := splice.Tail()
	for j := range tail {
		tail[j].Time = clock.Last
	}
	if final.Whole && final.Rewritten && problem == "" {
		var trim agree.Trim
		if problem, err = a.readPlay(last, 1, func(_ uint64, _ keys.Key, records []blocks.Record) bool {
			trim.Take(records)
			return true
		}); err != nil {
			return "", err
		}
		tail = append(tail, splice.Finish(&trim)...)
	}
	emit(tail)
	if final.Whole {
		return problem, nil
	}
	return programme.FinalProblem(final), nil
}
