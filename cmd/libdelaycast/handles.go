package main

// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/nowait"
)

const maxHandles = 1024

var errBadHandle = errors.New("bad handle")

// An object is what a handle stands for.
type object interface {
	Poll() error
	Status() nowait.Status
	Close()
}

// Handles are numbers that are never reused, so a stale one can do no harm.
var handles = struct {
	sync.RWMutex
	open map[C.dc_handle]object
	last C.dc_handle
}{open: map[C.dc_handle]object{}}

// newHandle opens an object, unless there is nowhere to put its handle.
func newHandle(out *C.dc_handle, open func() (object, error)) C.int32_t {
	return call(func() error {
		if out == nil {
			return nowait.Invalid("the last argument is NULL: pass the address of a dc_handle")
		}
		*out = 0
		// Taking the place first keeps a play from opening only to be refused.
		id, err := reserve()
		if err != nil {
			return err
		}
		o, err := open()
		handles.Lock()
		defer handles.Unlock()
		if err != nil {
			delete(handles.open, id)
			return err
		}
		handles.open[id], *out = o, id
		return nil
	})
}

func reserve() (C.dc_handle, error) {
	handles.Lock()
	defer handles.Unlock()
	if len(handles.open) >= maxHandles {
		return 0, fmt.Errorf("%d handles are open: dc_close those that you are done with", maxHandles)
	}
	handles.last++
	handles.open[handles.last] = nil
	return handles.last, nil
}

func lookUp[T object](id C.dc_handle, kind string) (T, error) {
	handles.RLock()
	o := handles.open[id]
	handles.RUnlock()
	found, ok := o.(T)
	switch {
	case o == nil:
		return found, notOpen(id)
	case !ok:
		return found, fmt.Errorf("%w: %d is not a %s; pass one from dc_%[3]s_open", errBadHandle, uint64(id), kind)
	}
	return found, nil
}

func notOpen(id C.dc_handle) error {
	return fmt.Errorf("%w: %d is closed or was never opened; open a new one", errBadHandle, uint64(id))
}

// with runs an export's work on a handle of the given kind.
func with[T object](id C.dc_handle, kind string, work func(T) error) C.int32_t {
	return call(func() error {
		o, err := lookUp[T](id, kind)
		if err != nil {
			return err
		}
		return work(o)
	})
}

//export dc_abi_version
func dc_abi_version() C.int32_t { return C.DC_ABI_VERSION }

//export dc_poll
func dc_poll(handle C.dc_handle, goal C.int32_t) C.int32_t {
	switch goal {
	case C.DC_OPEN:
		return with(handle, "", object.Poll)
	case C.DC_SAVED:
		return with(handle, "player", (*nowait.Player).Saved)
	case C.DC_CONFIRMED:
		return with(handle, "player", (*nowait.Player).Confirmed)
	case C.DC_RELEASED:
		return with(handle, "player", (*nowait.Player).Released)
	}
	return report(nowait.Invalid("there is no goal %d: use DC_OPEN, DC_SAVED, DC_CONFIRMED or DC_RELEASED", int(goal)))
}

//export dc_status
func dc_status(handle C.dc_handle, buffer *C.char, capacity C.size_t, size *C.size_t) C.int32_t {
	return with(handle, "", func(o object) error { return putJSON("status", o.Status(), buffer, capacity, size) })
}

//export dc_close
func dc_close(handle C.dc_handle) C.int32_t {
	return call(func() error { return afterTray(func() error { return closeHandle(handle) }) })
}

func closeHandle(handle C.dc_handle) error {
	handles.Lock()
	o := handles.open[handle]
	if o != nil {
		delete(handles.open, handle)
	}
	handles.Unlock()
	if o == nil {
		return notOpen(handle)
	}
	o.Close()
	return nil
}
