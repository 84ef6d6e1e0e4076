/*
 * Uses one recorder from many threads, and closes it under them. Each record is a thread's
 * number and a count. It prints how many were accepted.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "expect.h"

enum { THREADS = 8, WRITES = 20000 };

static dc_handle player, recorder;
static atomic_int accepted, closes, numbers;

static void *work(void *unused) {
    (void)unused;
    uint32_t record[2] = {(uint32_t)numbers++, 0};
    char mine[32], status[1 << 14];
    dc_handle made_up = 1000000 + record[0];
    snprintf(mine, sizeof mine, " %d ", (int)made_up);
    for (; record[1] < WRITES; record[1]++) {
        int32_t result = dc_write(recorder, record, sizeof record, 0);
        if (result != DC_OK) {
            EXPECT(result == DC_BAD_HANDLE || error_says("closed"), 1);
            break;
        }
        accepted++;
        if (record[1] % 500 == 0) {
            EXPECT(dc_close(made_up), DC_BAD_HANDLE);
            EXPECT(dc_status(player, status, sizeof status, NULL), DC_OK);
            EXPECT(error_says(mine), 1);
        }
    }
    closes += dc_close(recorder) == DC_OK;
    return NULL;
}

int main(int argc, char **argv) {
    EXPECT(argc, 4);
    EXPECT(dc_player_open(argv[1], argv[3], &player), DC_OK);
    EXPECT(dc_recorder_open(player, NULL, &recorder), DC_OK);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) EXPECT(pthread_create(&threads[i], NULL, work, NULL), 0);
    for (int i = 0; i < THREADS; i++) EXPECT(pthread_join(threads[i], NULL), 0);
    EXPECT(closes, 1);
    AWAIT(dc_poll(player, DC_CONFIRMED), DC_OK);
    printf("%d", accepted);
    return 0;
}
