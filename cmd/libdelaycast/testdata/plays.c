/* Records three plays from one player, with every mark and every ending, and reads them back. */
#include "expect.h"

static dc_handle spectator, viewer;
static char data[1 << 16];
static dc_record record = {.struct_size = sizeof record};

static void watch(int32_t round, uint32_t flags) {
    if (viewer) EXPECT(dc_close(viewer), DC_OK);
    EXPECT(dc_viewer_open(spectator, "火 ann", round, flags, &viewer), DC_OK);
}

static void reads(const char *want, uint32_t flags) {
    AWAIT(dc_read(viewer, data, sizeof data, &record), DC_OK);
    EXPECT(record.size, strlen(want));
    EXPECT(memcmp(data, want, strlen(want)), 0);
    EXPECT(record.flags, flags);
}

static void has(const char *key, const char *want) {
    EXPECT(dc_detail(viewer, key, data, DC_DETAIL_SIZE), DC_OK);
    EXPECT(strcmp(data, want), 0);
}

static void ends(int32_t how) { AWAIT(dc_read(viewer, data, sizeof data, &record), how); }

int main(int argc, char **argv) {
    EXPECT(argc, 4);
    dc_handle player, whole, aborted, refused;
    EXPECT(dc_player_open(argv[1], argv[3], &player), DC_OK);
    EXPECT(dc_recorder_open(player, "{\"details\": {\"map\": \"dune\", \"old\": \"x\"}}", &whole), DC_OK);
    EXPECT(dc_set_detail(whole, "old", NULL), DC_OK);
    EXPECT(dc_set_detail(whole, NULL, "x"), DC_INVALID);
    EXPECT(dc_recorder_open(player, NULL, &aborted), DC_OK);
    EXPECT(dc_recorder_open(player, NULL, &refused), DC_OK);

    EXPECT(dc_write(whole, "head", 4, DC_HEAD), DC_OK);
    EXPECT(dc_write(whole, NULL, 0, 0), DC_OK);
    AWAIT(dc_poll(whole, DC_OPEN), DC_OK);
    for (int frame = 0; frame < 20; frame++) next_frame();
    EXPECT(dc_set_detail(whole, "mode", "1v1"), DC_OK);
    EXPECT(dc_write(whole, "key", 3, DC_KEYFRAME), DC_OK);
    EXPECT(dc_rewrite(whole, 1, "EA", 2), DC_OK);
    EXPECT(dc_write(whole, "tail", 4, DC_TAIL), DC_OK);
    EXPECT(dc_poll(player, DC_SAVED), DC_AGAIN);
    EXPECT(dc_close(whole), DC_OK);

    EXPECT(dc_write(aborted, "half", 4, 0), DC_OK);
    EXPECT(dc_pause(aborted, 1), DC_OK);
    EXPECT(dc_pause(aborted, 0), DC_OK);
    EXPECT(dc_abort(aborted, "the game crashed"), DC_OK);
    EXPECT(dc_write(aborted, "more", 4, 0), DC_INCOMPLETE);
    EXPECT(dc_close(aborted), DC_OK);

    EXPECT(dc_write(refused, data, SIZE_MAX, 0), DC_INCOMPLETE);
    EXPECT(dc_poll(refused, DC_OPEN), DC_INCOMPLETE);
    EXPECT(dc_close(refused), DC_OK);

    AWAIT(dc_poll(player, DC_RELEASED), DC_OK);
    EXPECT(dc_poll(player, DC_CONFIRMED), DC_OK);
    EXPECT(dc_poll(player, DC_SAVED), DC_OK);
    EXPECT(dc_close(player), DC_OK);

    EXPECT(dc_spectator_open(argv[2], argv[3], &spectator), DC_OK);
    watch(1, 0);
    reads("head", DC_HEAD);
    reads("", 0);
    reads("key", DC_KEYFRAME);
    EXPECT(record.time_ms >= 200, 1);
    reads("tail", DC_TAIL);
    reads("EA", DC_REWRITE);
    EXPECT(record.offset, 1);
    ends(DC_END);
    EXPECT(dc_status(viewer, data, sizeof data, NULL), DC_OK);
    EXPECT(strstr(data, "\"phase\":\"finished\"") != NULL, 1);

    watch(1, DC_FROM_KEYFRAME);
    reads("key", DC_KEYFRAME);
    has("map", "dune");
    has("mode", "1v1");
    has("old", "");
    EXPECT(dc_detail(viewer, "map", data, 4), DC_TOO_SMALL);

    /* A record that was only measured is not given after a jump. */
    AWAIT(dc_read(viewer, NULL, 0, &record), DC_TOO_SMALL);
    EXPECT(dc_seek(viewer, -1, 1), DC_INVALID);
    EXPECT(dc_seek(viewer, 0, -1), DC_INVALID);
    EXPECT(dc_seek(viewer, 0, 2), DC_OK);
    reads("head", DC_HEAD | DC_JUMPED);

    watch(1, 0);
    EXPECT(dc_seek(viewer, DC_LIVE, 0), DC_OK);
    reads("key", DC_KEYFRAME);

    watch(2, 0);
    reads("half", 0);
    ends(DC_INCOMPLETE);
    EXPECT(error_says("the game crashed"), 1);

    watch(3, 0);
    ends(DC_INCOMPLETE);
    EXPECT(error_says("16 MiB"), 1);
    return 0;
}
