/* What the examples have in place of a game engine. */
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
static void next_frame(void) { Sleep(16); }
#else
#include <poll.h>
static void next_frame(void) { poll(NULL, 0, 16); }
#endif

#include "delaycast.h"

/* Passes a result on, or quits if it is an error. */
static int32_t check(int32_t result) {
    if (result < 0) {
        char text[DC_ERROR_SIZE];
        dc_error(text, sizeof text);
        fprintf(stderr, "%s\n", text);
        exit(-result);
    }
    return result;
}
