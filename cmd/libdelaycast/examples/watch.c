/* Prints a seat's first round. Usage: DELAYCAST_TICKET=... watch SEAT [CONFIG] */
#include "frame.h"

int main(int argc, char **argv) {
    dc_handle spectator, viewer;
    check(dc_spectator_open(getenv("DELAYCAST_TICKET"), argc > 2 ? argv[2] : NULL, &spectator));
    check(dc_viewer_open(spectator, argc > 1 ? argv[1] : NULL, 1, 0, &viewer));

    char *data = NULL;
    size_t capacity = 0;
    dc_record record = {.struct_size = sizeof record};
    int32_t result;
    while ((result = dc_read(viewer, data, capacity, &record)) != DC_END) {
        if (result == DC_TOO_SMALL) {
            free(data);
            capacity = (size_t)record.size;
            data = malloc(capacity); /* if this fails, dc_read says so */
        } else if (check(result) == DC_AGAIN) {
            fflush(stdout);
            next_frame();
        } else if (record.flags & DC_REWRITE) {
            fputs("The game went back and changed some bytes, which a stream cannot show.\n", stderr);
        } else if (record.size > 0) {
            fwrite(data, 1, (size_t)record.size, stdout);
        }
    }
    free(data);
    check(dc_close(viewer));
    return check(dc_close(spectator));
}
