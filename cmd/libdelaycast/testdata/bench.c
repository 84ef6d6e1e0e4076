/*
 * Times writes of 512 bytes to a live recorder, and as a baseline unbuffered writes of the
 * same bytes to a file. The two take turns, each with a burst of ten after a millisecond's
 * sleep. The first of a burst finds the caches cold and Go's runtime asleep, as in a game's
 * frame, so it is counted apart. Each line has a median and a 99th percentile in nanoseconds.
 */
#define _POSIX_C_SOURCE 200809L
#include <time.h>

#include "expect.h"

enum { BURSTS = 5000, LATER = 9, SIZE = 512 };

static long now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    long x = *(const long *)a, y = *(const long *)b;
    return (x > y) - (x < y);
}

static void print(long *times, size_t n) {
    qsort(times, n, sizeof *times, ascending);
    printf("%ld %ld\n", times[n / 2], times[n / 100 * 99]);
}

int main(int argc, char **argv) {
    static long first[2][BURSTS], later[2][BURSTS * LATER];
    EXPECT(argc, 4);
    FILE *file = tmpfile();
    if (!file || setvbuf(file, NULL, _IONBF, 0)) return 1;
    dc_handle player, recorder;
    EXPECT(dc_player_open(argv[1], argv[3], &player), DC_OK);
    EXPECT(dc_recorder_open(player, NULL, &recorder), DC_OK);
    AWAIT(dc_poll(recorder, DC_OPEN), DC_OK);
    for (int turn = 0; turn < 2 * BURSTS; turn++) {
        int baseline = turn % 2, burst = turn / 2;
        poll(NULL, 0, 1);
        for (int i = 0; i <= LATER; i++) {
            unsigned char data[SIZE];
            for (int j = 0; j < SIZE; j++) data[j] = (unsigned char)(rand() % 4);
            long start = now();
            int done = baseline ? fwrite(data, SIZE, 1, file) == 1 : dc_write(recorder, data, SIZE, 0) == DC_OK;
            long took = now() - start;
            EXPECT(done, 1);
            *(i == 0 ? &first[baseline][burst] : &later[baseline][burst * LATER + i - 1]) = took;
        }
    }
    print(first[0], BURSTS);
    print(first[1], BURSTS);
    print(later[0], BURSTS * LATER);
    print(later[1], BURSTS * LATER);
    return fclose(file);
}
