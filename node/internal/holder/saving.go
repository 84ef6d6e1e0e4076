package holder

import (
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const (
	// Every keepEvery, a holder notes up to keptAges ages in its store. A restart
	// then makes keys late by about the time that the holder was down. One age is for
	// the blocks that are out, and each other for a thirty-second of the delay.
	keepEvery = 5 * time.Second
	keptAges  = 1 + 32
	// syncEvery bounds what a power cut takes from a store whose blocks another disk has too.
	syncEvery = 30 * time.Second
)

// KeepSaving starts to save the holder's ages from time to time, until tasks is stopped. While backed
// reports that some disk has every block already, it seldom waits for its own.
func (h *Holder) KeepSaving(tasks *task.Group, backed func() bool) {
	var noted [2]uint64
	if known, _ := h.Aged(h.Terms.Delay); known >= h.Store.Have().Max() { // it was opened only to be served
		noted = [2]uint64{known, known}
	}
	synced, syncedAt, first := noted, time.Now(), time.Now().Add(keepEvery)
	// A failure only makes keys later after a restart. It is reported where blocks are stored.
	new(task.Chore).Start(tasks.Context(), tasks, func(now time.Time) time.Duration {
		if now.Before(first) {
			return first.Sub(now)
		}
		known, _, released := h.Progress()
		state := [2]uint64{known, released}
		if state != noted && h.noteAges() == nil {
			noted = state
		}
		if synced != noted && (time.Since(syncedAt) >= syncEvery || !backed()) && h.sync() == nil {
			synced, syncedAt = noted, time.Now()
		}
		return keepEvery
	})
}

// Save puts every block and the present ages on the disk.
func (h *Holder) Save() error {
	if err := h.noteAges(); err != nil {
		return err
	}
	return h.sync()
}

func (h *Holder) noteAges() error {
	return h.Store.Note(pb.Marshal(&pb.Note{Ages: EncodeAges(h.Ages(keptAges)...)}))
}

func (h *Holder) sync() error {
	stored := h.Store.Have().Prefix()
	if err := h.Store.Sync(); err != nil {
		return err
	}
	h.Durable.Store(stored)
	return nil
}
