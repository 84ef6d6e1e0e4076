package main

// #include "glue.h"
import "C"

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/nowait"
	"github.com/delaycast/delaycast/node"
)

//export dc_spectator_open
func dc_spectator_open(ticket, config *C.const_char, spectator *C.dc_handle) C.int32_t {
	return newHandle(spectator, func() (object, error) { return nowait.NewSpectator(C.GoString(ticket), C.GoString(config)) })
}

//export dc_list
func dc_list(spectator C.dc_handle, seen *C.uint64_t, buffer *C.char, capacity C.size_t, size *C.size_t) C.int32_t {
	return with(spectator, "spectator", func(s *nowait.Spectator) error {
		if seen == nil {
			return nowait.Invalid("seen is NULL: pass the address of a uint64_t that starts at 0")
		}
		matches, version, err := s.List(uint64(*seen))
		if err == nil {
			err = putJSON("list", matches, buffer, capacity, size)
		}
		if err == nil {
			*seen = C.uint64_t(version)
		}
		return err
	})
}

//export dc_match_open
func dc_match_open(spectator C.dc_handle, name *C.const_char, match *C.dc_handle) C.int32_t {
	return newHandle(match, func() (object, error) {
		s, err := lookUp[*nowait.Spectator](spectator, "spectator")
		if err != nil {
			return nil, err
		}
		return s.Match(C.GoString(name))
	})
}

//export dc_viewer_open
func dc_viewer_open(spectator C.dc_handle, seat *C.const_char, round C.int32_t, flags C.uint32_t, viewer *C.dc_handle) C.int32_t {
	return newHandle(viewer, func() (object, error) {
		s, err := lookUp[*nowait.Spectator](spectator, "spectator")
		if err != nil {
			return nil, err
		}
		if err := checkFlags(flags, C.DC_FROM_KEYFRAME); err != nil {
			return nil, err
		}
		return s.Watch(node.Pick{Seat: C.GoString(seat), Round: int(round), FromKeyframe: flags&C.DC_FROM_KEYFRAME != 0})
	})
}

//export dc_read
func dc_read(viewer C.dc_handle, buffer unsafe.Pointer, capacity C.size_t, record *C.dc_record) C.int32_t {
	return with(viewer, "viewer", func(v *nowait.Viewer) error {
		if record == nil || record.struct_size < C.sizeof_dc_record {
			return nowait.Invalid("record is NULL or has no struct_size: pass a dc_record with that set to sizeof(dc_record)")
		}
		dst, err := borrow("buffer", buffer, capacity)
		if err != nil {
			return err
		}
		next, err := v.Next(len(dst))
		*record = describe(next, record.struct_size)
		if err == nil {
			copy(dst, next.Data)
		}
		return err
	})
}

//export dc_seek
func dc_seek(viewer C.dc_handle, positionMs C.int64_t, speed C.double) C.int32_t {
	position := node.Live
	if ms := int64(positionMs); ms < node.Live.Milliseconds() {
		position = time.Duration(max(ms, -node.Live.Milliseconds())) * time.Millisecond
	}
	return with(viewer, "viewer", func(v *nowait.Viewer) error { return v.Seek(position, float64(speed)) })
}

//export dc_detail
func dc_detail(viewer C.dc_handle, key *C.const_char, buffer *C.char, capacity C.size_t) C.int32_t {
	return with(viewer, "viewer", func(v *nowait.Viewer) error {
		dst, err := borrow("buffer", unsafe.Pointer(buffer), capacity)
		if value := v.Detail(C.GoString(key)); err == nil && !putText(dst, value) {
			putText(dst, "")
			return fmt.Errorf("%w: give the detail %d bytes or more", nowait.ErrTooSmall, len(value)+1)
		}
		return err
	})
}

func describe(r node.Record, structSize C.uint32_t) C.dc_record {
	d := C.dc_record{struct_size: structSize, size: C.uint64_t(len(r.Data)), time_ms: C.int64_t(r.Time.Milliseconds())}
	if r.Keyframe {
		d.flags |= C.DC_KEYFRAME
	}
	if r.Jumped {
		d.flags |= C.DC_JUMPED
	}
	switch r.Section {
	case node.Head:
		d.flags |= C.DC_HEAD
	case node.Tail:
		d.flags |= C.DC_TAIL
	case node.Rewrite:
		d.flags, d.offset = d.flags|C.DC_REWRITE, C.uint64_t(r.Offset)
	}
	return d
}
