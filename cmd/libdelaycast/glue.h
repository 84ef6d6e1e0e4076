/* What the library's Go and C halves share. */
#ifndef GLUE_H
#define GLUE_H

#include "delaycast.h"

/* Go has no const. With these, the compiler holds each export to its prototype. */
typedef const char const_char;
typedef const void const_void;

#ifdef _WIN32
#define HIDDEN
#else
#define HIDDEN __attribute__((visibility("hidden")))
#endif

/* Returns the calling thread's DC_ERROR_SIZE bytes of error text. */
HIDDEN char *thread_error(void);

/* A tray holds records, each after its label. */
#define TRAY_BYTES (256 << 10)
#define TRAY_RECORDERS 16
typedef struct {
    dc_handle recorder;
    uint32_t size, flags;
} tray_label;

typedef struct {
    const unsigned char *bytes;
    size_t size;
} tray_load;

/*
 * Names the TRAY_RECORDERS that may use the tray from now on, and returns what was in it,
 * which is good until the next call. It does nothing, and has no bytes, if the tray is in use.
 */
HIDDEN tray_load tray_swap(const dc_handle *recorders);

/* dc_write, in Go. It is no part of the ABI, though cgo exports it. */
int32_t delaycast_internal_write(dc_handle recorder, const void *data, size_t size, uint32_t flags);

#endif
