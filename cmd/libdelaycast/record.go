package main

// #include "glue.h"
import "C"

import (
	"unsafe"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/nowait"
	"github.com/delaycast/delaycast/node"
)

//export dc_player_open
func dc_player_open(ticket, config *C.const_char, player *C.dc_handle) C.int32_t {
	return newHandle(player, func() (object, error) { return nowait.NewPlayer(C.GoString(ticket), C.GoString(config)) })
}

//export dc_recorder_open
func dc_recorder_open(player C.dc_handle, config *C.const_char, recorder *C.dc_handle) C.int32_t {
	return newHandle(recorder, func() (object, error) {
		p, err := lookUp[*nowait.Player](player, "player")
		if err != nil {
			return nil, err
		}
		return p.Record(C.GoString(config))
	})
}

//export delaycast_internal_write
func delaycast_internal_write(recorder C.dc_handle, data *C.const_void, size C.size_t, flags C.uint32_t) C.int32_t {
	return with(recorder, "recorder", func(r *nowait.Recorder) (err error) {
		if err := checkFlags(flags, C.DC_KEYFRAME|C.DC_HEAD|C.DC_TAIL); err != nil {
			return err
		}
		record := node.Record{Keyframe: flags&C.DC_KEYFRAME != 0}
		switch flags &^ C.DC_KEYFRAME {
		case C.DC_HEAD:
			record.Section = node.Head
		case C.DC_TAIL:
			record.Section = node.Tail
		case C.DC_HEAD | C.DC_TAIL:
			return nowait.Invalid("a record cannot be both DC_HEAD and DC_TAIL: give one")
		}
		if record.Data, err = borrow("data", unsafe.Pointer(data), size); err != nil {
			return err
		}
		return writeAfterTray(recorder, r, record)
	})
}

//export dc_rewrite
func dc_rewrite(recorder C.dc_handle, offset C.uint64_t, data *C.const_void, size C.size_t) C.int32_t {
	return with(recorder, "recorder", func(r *nowait.Recorder) error {
		bytes, err := borrow("data", unsafe.Pointer(data), size)
		if err != nil {
			return err
		}
		return writeAfterTray(recorder, r, node.Record{Data: bytes, Section: node.Rewrite, Offset: uint64(offset)})
	})
}

//export dc_set_detail
func dc_set_detail(recorder C.dc_handle, key, value *C.const_char) C.int32_t {
	return with(recorder, "recorder", func(r *nowait.Recorder) error { return r.SetDetail(C.GoString(key), C.GoString(value)) })
}

//export dc_pause
func dc_pause(recorder C.dc_handle, paused C.int32_t) C.int32_t {
	return with(recorder, "recorder", func(r *nowait.Recorder) error { return r.SetPaused(paused != 0) })
}

//export dc_abort
func dc_abort(recorder C.dc_handle, reason *C.const_char) C.int32_t {
	return with(recorder, "recorder", func(r *nowait.Recorder) error {
		return afterTray(func() error { return r.Abort(C.GoString(reason)) })
	})
}
