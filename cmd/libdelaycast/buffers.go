package main

// #include "glue.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/nowait"
)

// borrow views the caller's memory, for the length of one call. A size beyond any
// limit stays beyond it.
func borrow(name string, p unsafe.Pointer, size C.size_t) ([]byte, error) {
	if p == nil && size != 0 {
		return nil, nowait.Invalid("%s is NULL but has a size of %d: pass memory, or a size of 0", name, uint64(size))
	}
	return unsafe.Slice((*byte)(p), min(size, math.MaxInt32)), nil
}

// putText copies as many whole characters as fit before a NUL, and reports whether
// that was all.
func putText(dst []byte, text string) bool {
	if len(dst) == 0 {
		return false
	}
	dst[copy(dst, strings.ToValidUTF8(text[:min(len(text), len(dst)-1)], ""))] = 0
	return len(text) < len(dst)
}

// putJSON copies all of a value or nothing, and tells size what it needs unless that is nil.
func putJSON(what string, value any, buffer *C.char, capacity C.size_t, size *C.size_t) error {
	dst, err := borrow("buffer", unsafe.Pointer(buffer), capacity)
	if err != nil {
		return err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if size != nil {
		*size = C.size_t(len(text) + 1)
	}
	if !putText(dst, string(text)) {
		putText(dst, "") // half of it could pass for the whole
		return fmt.Errorf("%w: give the %s %d bytes or more", nowait.ErrTooSmall, what, len(text)+1)
	}
	return nil
}

func checkFlags(flags, known C.uint32_t) error {
	if flags&^known != 0 {
		return nowait.Invalid("the flags %#x are unknown to this call: use those in delaycast.h, or a newer library", uint32(flags&^known))
	}
	return nil
}
