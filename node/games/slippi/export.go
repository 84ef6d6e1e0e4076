package slippi

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// An editable is a file whose header can be filled in.
type editable interface {
	CanEdit() bool
	Rewrite(offset uint64, data []byte) error
}

// Export writes a .slp file as Dolphin does: the length of its events comes last. That is counted
// here, since a round may have come from two seats. A viewer's stream is left without it.
func (Game) Export(w io.Writer, round games.Round) error {
	var s scanner
	if _, finished := round.(*node.Archive); finished {
		var file bytes.Buffer
		err := s.copyRound(&file, round)
		if s.metadataAt != 0 {
			copy(file.Bytes()[lengthAt:], s.length())
		}
		_, failed := file.WriteTo(w)
		return cmp.Or(failed, err)
	}
	err := s.copyRound(w, round)
	if file, ok := w.(editable); ok && file.CanEdit() && s.metadataAt != 0 {
		return cmp.Or(file.Rewrite(lengthAt, s.length()), err)
	}
	return err
}

func (s *scanner) length() []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(s.metadataAt-eventsAt))
}

// copyRound writes a round with a length of 0, and scans what it writes.
func (s *scanner) copyRound(w io.Writer, round games.Round) error {
	for at := uint64(0); ; {
		record, err := round.Next()
		switch {
		case err == io.EOF:
			return incomplete(s.found().Unended)
		case err != nil:
			return err
		case record.Section == node.Rewrite || len(record.Data) == 0:
			continue
		}
		data, end := record.Data, at+uint64(len(record.Data))
		if at < eventsAt && end > lengthAt {
			data = bytes.Clone(data)
			clear(data[max(lengthAt, at)-at : min(eventsAt, end)-at])
		}
		if _, err := s.scan(data); err != nil {
			return incomplete(err)
		} else if _, err := w.Write(data); err != nil {
			return err
		}
		at = end
	}
}

// incomplete is for a round whose seat has sent something else than a whole game.
func incomplete(reason error) error {
	if reason == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", node.ErrIncomplete, reason)
}
