//go:build cgo

/*
 * dc_write's quick way. A call into Go wakes one of its runtime's threads, which on a busy
 * machine takes the game's core for milliseconds. So small records are left in a tray, with
 * no system call and no waiting, and tray.go collects them.
 */
#include <stdatomic.h>
#include <string.h>

#include "glue.h"

static atomic_flag busy = ATOMIC_FLAG_INIT;
/* Whoever has set busy may use these. Go reads one tray while the other fills. */
static dc_handle welcome[TRAY_RECORDERS];
static unsigned char trays[2][TRAY_BYTES];
static int filling;
static size_t used;

static int put(dc_handle recorder, const void *data, size_t size, uint32_t flags) {
    const tray_label label = {recorder, (uint32_t)size, flags};
    int done = 0;
    if (atomic_flag_test_and_set(&busy)) return 0;
    for (int i = 0; i < TRAY_RECORDERS && !done; i++) {
        done = welcome[i] == recorder && sizeof label + size <= TRAY_BYTES - used;
    }
    if (done) {
        memcpy(trays[filling] + used, &label, sizeof label);
        memcpy(trays[filling] + used + sizeof label, data, size);
        used += sizeof label + size;
    }
    atomic_flag_clear(&busy);
    return done;
}

#ifdef _WIN32
__declspec(dllexport)
#endif
int32_t dc_write(dc_handle recorder, const void *data, size_t size, uint32_t flags) {
    if (recorder && data && size < TRAY_BYTES && flags <= DC_KEYFRAME && put(recorder, data, size, flags)) return DC_OK;
    return delaycast_internal_write(recorder, data, size, flags);
}

tray_load tray_swap(const dc_handle *recorders) {
    tray_load load = {NULL, 0};
    if (atomic_flag_test_and_set(&busy)) return load;
    memcpy(welcome, recorders, sizeof welcome);
    load.bytes = trays[filling];
    load.size = used;
    filling = !filling;
    used = 0;
    atomic_flag_clear(&busy);
    return load;
}
