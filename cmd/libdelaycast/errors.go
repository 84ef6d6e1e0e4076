package main

/*
// MinGW keeps thread-local storage in a DLL of its own, which a game would have to ship.
#cgo windows LDFLAGS: -static
// See dotnet.c.
#cgo linux LDFLAGS: -Wl,--wrap=crosscall2
#include "glue.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/nowait"
	"github.com/delaycast/delaycast/node"
)

// call runs an export's work. It turns the outcome into a code, and keeps an error's
// text for dc_error: an export runs on its caller's thread from start to end.
func call(work func() error) (code C.int32_t) {
	defer func() {
		if cause := recover(); cause != nil {
			code = report(fmt.Errorf("libdelaycast has a bug: please report %q", fmt.Sprint(cause)))
		}
	}()
	return report(work())
}

func report(err error) C.int32_t {
	switch err {
	case nil:
		return C.DC_OK
	case nowait.ErrAgain:
		return C.DC_AGAIN
	case io.EOF:
		return C.DC_END
	}
	putText(unsafe.Slice((*byte)(unsafe.Pointer(C.thread_error())), C.DC_ERROR_SIZE), strings.ReplaceAll(err.Error(), "\n", "; "))
	switch {
	case errors.Is(err, errBadHandle):
		return C.DC_BAD_HANDLE
	case errors.Is(err, nowait.ErrTooSmall):
		return C.DC_TOO_SMALL
	case errors.Is(err, node.ErrInvalid):
		return C.DC_INVALID
	case errors.Is(err, node.ErrIncomplete):
		return C.DC_INCOMPLETE
	case errors.Is(err, node.ErrUnreachable):
		return C.DC_UNREACHABLE
	}
	return C.DC_FAILED
}

// dc_error leaves the text alone when it fails itself.
//
//export dc_error
func dc_error(buffer *C.char, capacity C.size_t) C.int32_t {
	dst, err := borrow("buffer", unsafe.Pointer(buffer), capacity)
	switch {
	case err != nil:
		return C.DC_INVALID
	case !putText(dst, C.GoString(C.thread_error())):
		return C.DC_TOO_SMALL
	}
	return C.DC_OK
}
