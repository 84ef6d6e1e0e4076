/*
 * Times writes of 512 bytes to a live recorder, ten in each millisecond, and after each the
 * baseline: an unbuffered write of the same bytes to a file. It prints the median and the
 * 99th percentile of each, in nanoseconds.
 */
#define _POSIX_C_SOURCE 200809L
#include <time.h>

#include "expect.h"

enum { WRITES = 50000, SIZE = 512 };

static long now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    long x = *(const long *)a, y = *(const long *)b;
    return (x > y) - (x < y);
}

static void print(long *times) {
    qsort(times, WRITES, sizeof *times, ascending);
    printf("%ld %ld ", times[WRITES / 2], times[WRITES / 100 * 99]);
}

int main(int argc, char **argv) {
    static long writes[WRITES], baseline[WRITES];
    EXPECT(argc, 4);
    FILE *file = tmpfile();
    if (!file || setvbuf(file, NULL, _IONBF, 0)) return 1;
    dc_handle player, recorder;
    EXPECT(dc_player_open(argv[1], argv[3], &player), DC_OK);
    EXPECT(dc_recorder_open(player, NULL, &recorder), DC_OK);
    AWAIT(dc_poll(recorder, DC_OPEN), DC_OK);
    for (int i = 0; i < WRITES; i++) {
        unsigned char data[SIZE];
        for (int j = 0; j < SIZE; j++) data[j] = (unsigned char)(rand() % 4);
        long start = now();
        EXPECT(dc_write(recorder, data, SIZE, 0), DC_OK);
        long between = now();
        EXPECT(fwrite(data, 1, SIZE, file), SIZE);
        baseline[i] = now() - between;
        writes[i] = between - start;
        if (i % 10 == 9) poll(NULL, 0, 1);
    }
    print(writes);
    print(baseline);
    return fclose(file);
}
