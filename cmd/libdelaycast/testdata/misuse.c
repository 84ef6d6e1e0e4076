/* Makes every mistake that the header promises to survive. The one play that it leaves holds "ok". */
#include "expect.h"

static char scratch[1 << 16];

static void refuses(dc_handle bad) {
    dc_handle out = 7;
    dc_record record = {.struct_size = sizeof record};
    EXPECT(dc_recorder_open(bad, NULL, &out), DC_BAD_HANDLE);
    EXPECT(out, 0);
    EXPECT(dc_viewer_open(bad, NULL, 0, 0, &out), DC_BAD_HANDLE);
    EXPECT(dc_write(bad, "x", 1, 0), DC_BAD_HANDLE);
    EXPECT(dc_rewrite(bad, 0, "x", 1), DC_BAD_HANDLE);
    EXPECT(dc_pause(bad, 1), DC_BAD_HANDLE);
    EXPECT(dc_abort(bad, "why"), DC_BAD_HANDLE);
    EXPECT(dc_read(bad, scratch, sizeof scratch, &record), DC_BAD_HANDLE);
    for (int32_t goal = DC_OPEN; goal <= DC_RELEASED; goal++) EXPECT(dc_poll(bad, goal), DC_BAD_HANDLE);
    EXPECT(dc_status(bad, scratch, sizeof scratch, NULL), DC_BAD_HANDLE);
    EXPECT(dc_close(bad), DC_BAD_HANDLE);
    EXPECT(error_says("closed or was never opened"), 1);
}

static void bad_openings(const char *seat_ticket, const char *watch_ticket, const char *config) {
    dc_handle h, child;
    EXPECT(dc_player_open(NULL, config, &h), DC_INVALID);
    EXPECT(error_says("no ticket"), 1);
    EXPECT(dc_spectator_open(NULL, NULL, NULL), DC_INVALID);
    EXPECT(dc_player_open(seat_ticket, config, NULL), DC_INVALID);
    EXPECT(dc_spectator_open("\xff\xfe nonsense", config, &h), DC_INVALID);
    EXPECT(dc_player_open(seat_ticket, "{\"folder\": 1}", &h), DC_INVALID);
    EXPECT(error_says("folder"), 1);

    EXPECT(dc_player_open(watch_ticket, config, &h), DC_OK);
    AWAIT(dc_poll(h, DC_CONFIRMED), DC_INVALID);
    EXPECT(error_says("watch"), 1);
    EXPECT(dc_recorder_open(h, NULL, &child), DC_INVALID);
    EXPECT(dc_status(h, scratch, sizeof scratch, NULL), DC_OK);
    EXPECT(strstr(scratch, "\"state\":\"failed\"") != NULL, 1);
    EXPECT(dc_close(h), DC_OK);
}

static void small_buffers(dc_handle h) {
    char small[8] = "-------";
    size_t size = 0;
    EXPECT(dc_status(h, NULL, 0, &size), DC_TOO_SMALL);
    EXPECT(size > sizeof small, 1);
    EXPECT(dc_status(h, NULL, size, NULL), DC_INVALID);
    EXPECT(dc_status(h, small, 4, NULL), DC_TOO_SMALL);
    EXPECT(small[0] == 0 && small[4] == '-', 1);
    EXPECT(dc_error(small, 4), DC_TOO_SMALL);
    EXPECT(memcmp(small, "the\0---", sizeof small), 0);
    EXPECT(dc_error(NULL, 0), DC_TOO_SMALL);
    EXPECT(dc_error(NULL, 9), DC_INVALID);
    EXPECT(error_says("too small"), 1);
    EXPECT(dc_status(h, scratch, sizeof scratch, &size), DC_OK);
    EXPECT(strlen(scratch) + 1, size);
}

static void too_many_handles(dc_handle spectator) {
    static dc_handle viewers[1024];
    size_t n = 0;
    while (n < 1024 && dc_viewer_open(spectator, NULL, 9, 0, &viewers[n]) == DC_OK) n++;
    EXPECT(n, 1023);
    EXPECT(error_says("1024 handles"), 1);
    while (n > 0) EXPECT(dc_close(viewers[--n]), DC_OK);
}

int main(int argc, char **argv) {
    EXPECT(argc, 4);
    EXPECT(dc_error(scratch, sizeof scratch), DC_OK);
    EXPECT(scratch[0], 0);
    refuses(0);
    refuses(1);
    refuses(UINT64_MAX);
    bad_openings(argv[1], argv[2], argv[3]);

    dc_handle player, recorder, spectator, viewer, out;
    dc_record record = {.struct_size = sizeof record}, unset = {0};
    EXPECT(dc_player_open(argv[1], argv[3], &player), DC_OK);
    EXPECT(dc_recorder_open(player, NULL, NULL), DC_INVALID);
    EXPECT(dc_recorder_open(player, "{", &out), DC_INVALID);
    snprintf(scratch, sizeof scratch, "{\"game_id\": \"%257d\"}", 1);
    EXPECT(dc_recorder_open(player, scratch, &out), DC_INVALID);
    EXPECT(dc_recorder_open(player, NULL, &recorder), DC_OK);
    EXPECT(dc_write(recorder, NULL, 1, 0), DC_INVALID);
    EXPECT(dc_write(recorder, "x", 1, 1u << 31), DC_INVALID);
    EXPECT(dc_write(recorder, "x", 1, DC_HEAD | DC_TAIL), DC_INVALID);
    EXPECT(dc_write(recorder, "x", 1, DC_REWRITE), DC_INVALID);
    EXPECT(dc_rewrite(recorder, 0, NULL, 1), DC_INVALID);
    EXPECT(dc_abort(recorder, NULL), DC_INVALID);
    EXPECT(dc_poll(player, -1), DC_INVALID);
    EXPECT(dc_write(player, "x", 1, 0), DC_BAD_HANDLE);
    EXPECT(error_says("not a recorder"), 1);
    EXPECT(dc_recorder_open(recorder, NULL, &out), DC_BAD_HANDLE);
    EXPECT(dc_viewer_open(player, NULL, 0, 0, &out), DC_BAD_HANDLE);
    EXPECT(dc_read(recorder, scratch, sizeof scratch, &record), DC_BAD_HANDLE);
    EXPECT(dc_poll(recorder, DC_SAVED), DC_BAD_HANDLE);
    EXPECT(dc_write(recorder, "ok", 2, 0), DC_OK);
    EXPECT(dc_close(recorder), DC_OK);
    refuses(recorder);
    small_buffers(player);
    AWAIT(dc_poll(player, DC_CONFIRMED), DC_OK);
    EXPECT(dc_close(player), DC_OK);
    refuses(player);

    EXPECT(dc_spectator_open(argv[2], argv[3], &spectator), DC_OK);
    EXPECT(dc_viewer_open(spectator, NULL, 0, 2, &out), DC_INVALID);
    EXPECT(dc_viewer_open(spectator, "nobody", 1, 0, &viewer), DC_OK);
    AWAIT(dc_read(viewer, scratch, sizeof scratch, &record), DC_INVALID);
    EXPECT(error_says("nobody"), 1);
    EXPECT(dc_close(viewer), DC_OK);
    too_many_handles(spectator);

    EXPECT(dc_viewer_open(spectator, NULL, 1, 0, &viewer), DC_OK);
    EXPECT(dc_read(viewer, scratch, sizeof scratch, NULL), DC_INVALID);
    EXPECT(dc_read(viewer, scratch, sizeof scratch, &unset), DC_INVALID);
    EXPECT(dc_read(viewer, NULL, 9, &record), DC_INVALID);
    strcpy(scratch, "---");
    AWAIT(dc_read(viewer, scratch, 1, &record), DC_TOO_SMALL);
    EXPECT(record.size == 2 && scratch[0] == '-', 1);
    EXPECT(dc_read(viewer, scratch, 2, &record), DC_OK);
    EXPECT(strcmp(scratch, "ok-"), 0);
    AWAIT(dc_read(viewer, NULL, 0, &record), DC_END);
    EXPECT(dc_read(viewer, NULL, 0, &record), DC_END);
    EXPECT(dc_close(spectator), DC_OK);
    EXPECT(dc_read(viewer, NULL, 0, &record), DC_FAILED);
    EXPECT(error_says("spectator is closed"), 1);
    EXPECT(dc_close(viewer), DC_OK);
    refuses(viewer);
    return 0;
}
