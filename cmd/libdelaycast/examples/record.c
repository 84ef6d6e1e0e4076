/* Records a game of 120 frames. Usage: DELAYCAST_TICKET=... record [CONFIG] */
#include "frame.h"

int main(int argc, char **argv) {
    if (dc_abi_version() < DC_ABI_VERSION) {
        fprintf(stderr, "libdelaycast is older than this program: upgrade it\n");
        return 1;
    }
    dc_handle player, recorder;
    check(dc_player_open(getenv("DELAYCAST_TICKET"), argc > 1 ? argv[1] : NULL, &player));
    check(dc_recorder_open(player, NULL, &recorder));

    for (int frame = 0; frame < 120; frame++) {
        char state[32];
        int size = snprintf(state, sizeof state, "frame %d\n", frame);
        check(dc_write(recorder, state, (size_t)size, frame % 60 == 0 ? DC_KEYFRAME : 0));
        next_frame();
    }
    check(dc_close(recorder));

    while (check(dc_poll(player, DC_CONFIRMED)) == DC_AGAIN) {
        next_frame(); /* a game would show its results screen */
    }
    puts("The host has the whole play: it is safe to quit.");
    return check(dc_close(player));
}
