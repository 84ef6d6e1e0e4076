/* Lists a tournament's matches, picks one, and hears of its round. */
#include "expect.h"

static dc_handle spectator;
static uint64_t seen;
static char got[1 << 16];

static void lists(const char *words) {
    while (!strstr(got, words)) AWAIT(dc_list(spectator, &seen, got, sizeof got, NULL), DC_OK);
}

int main(int argc, char **argv) {
    EXPECT(argc, 4);
    dc_handle player, recorder, match, never, viewer;
    dc_record record = {.struct_size = sizeof record};
    size_t size;
    EXPECT(dc_spectator_open(argv[2], argv[3], &spectator), DC_OK);
    EXPECT(dc_match_open(spectator, "two", &match), DC_OK);
    EXPECT(dc_match_open(spectator, "three", &never), DC_OK);
    EXPECT(dc_viewer_open(match, NULL, 1, 0, &viewer), DC_OK);
    EXPECT(dc_list(spectator, NULL, got, sizeof got, NULL), DC_INVALID);
    AWAIT(dc_list(spectator, &seen, got, 2, &size), DC_TOO_SMALL);
    EXPECT(seen == 0 && size > 2, 1);
    lists("\"name\":\"two\"");
    while (dc_list(spectator, &seen, got, sizeof got, NULL) != DC_AGAIN) next_frame();

    EXPECT(dc_player_open(argv[1], argv[3], &player), DC_OK);
    EXPECT(dc_recorder_open(player, NULL, &recorder), DC_OK);
    EXPECT(dc_write(recorder, "e4", 2, 0), DC_OK);
    lists("\"number\":1");
    AWAIT(dc_read(viewer, got, sizeof got, &record), DC_OK);
    EXPECT(record.size == 2 && !memcmp(got, "e4", 2), 1);

    EXPECT(dc_poll(never, DC_OPEN), DC_AGAIN);
    EXPECT(dc_close(spectator), DC_OK);
    AWAIT(dc_poll(never, DC_OPEN), DC_FAILED);
    EXPECT(dc_read(viewer, got, sizeof got, &record), DC_FAILED);
    return 0;
}
