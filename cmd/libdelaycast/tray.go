package main

// #include "glue.h"
import "C"

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/nowait"
	"github.com/delaycast/delaycast/node"
)

const (
	// collectEvery is how much later than its write a record can be timed. That errs late.
	collectEvery = 5 * time.Millisecond
	// After restAfter without a record, the tray is shut and nobody polls it.
	restAfter = 5 * time.Second
)

// tray is Go's side of tray.c. Its lock is held over whatever must come after the
// records in it, so a thread's calls keep their order.
var tray struct {
	sync.Mutex
	// welcome recorders may use it: those whose last write in Go went well. So an error is
	// always reported from Go.
	welcome    [C.TRAY_RECORDERS]C.dc_handle
	collecting bool
}

// collect records what is in the tray, and tells C who is welcome now.
func collect() (found bool) {
	load := C.tray_swap(&tray.welcome[0])
	for ; load.bytes == nil; load = C.tray_swap(&tray.welcome[0]) {
		time.Sleep(10 * time.Microsecond) // another thread is copying a record
	}
	failed := false
	for rest := unsafe.Slice((*byte)(load.bytes), load.size); len(rest) > 0; {
		// A tray_label, which need not be aligned.
		id, size, flags := C.dc_handle(binary.NativeEndian.Uint64(rest)), binary.NativeEndian.Uint32(rest[8:]), binary.NativeEndian.Uint32(rest[12:])
		data := rest[C.sizeof_tray_label:][:size]
		rest = rest[C.sizeof_tray_label+len(data):]
		if r, err := lookUp[*nowait.Recorder](id, "recorder"); err != nil || r.Write(node.Record{Data: data, Keyframe: flags != 0}) != nil {
			failed = true
		}
	}
	if failed { // that has ended the play, as its next write will say
		clear(tray.welcome[:])
		collect()
	}
	return load.size > 0
}

// afterTray runs work that may end a play, once every earlier write has reached it.
func afterTray(work func() error) error {
	tray.Lock()
	defer tray.Unlock()
	clear(tray.welcome[:])
	collect()
	return work()
}

// writeAfterTray writes a record that the tray did not take, and welcomes the next.
func writeAfterTray(id C.dc_handle, r *nowait.Recorder, record node.Record) error {
	tray.Lock()
	defer tray.Unlock()
	collect()
	err := r.Write(record)
	place, free := slices.Index(tray.welcome[:], id), slices.Index(tray.welcome[:], 0)
	switch {
	case err != nil && place >= 0:
		tray.welcome[place] = 0
	case err == nil && place < 0 && free >= 0:
		if tray.welcome[free] = id; !tray.collecting {
			tray.collecting = true
			go keepCollecting()
		}
	}
	collect()
	return err
}

// keepCollecting ends by itself, since the library is never unloaded.
func keepCollecting() {
	for usedAt, more := time.Now(), true; more; {
		time.Sleep(collectEvery)
		tray.Lock()
		if more = time.Since(usedAt) < restAfter; !more {
			clear(tray.welcome[:])
		}
		if collect() {
			usedAt = time.Now()
		}
		tray.collecting = more
		tray.Unlock()
	}
}
