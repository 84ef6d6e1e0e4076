/* What the C test programs share. Each takes a player's ticket, a watch ticket and a config. */
#include <string.h>

#include "../examples/frame.h"

#define EXPECT(call, want) expect(__LINE__, #call, (long long)(call), (long long)(want))

/* Asks again in each frame, until there is an answer. */
#define AWAIT(call, want)                                   \
    do {                                                    \
        int32_t answer;                                     \
        while ((answer = (call)) == DC_AGAIN) next_frame(); \
        expect(__LINE__, #call, answer, (want));            \
    } while (0)

static void expect(int line, const char *call, long long got, long long want) {
    if (got != want) {
        char text[DC_ERROR_SIZE];
        dc_error(text, sizeof text);
        fprintf(stderr, "line %d: %s gave %lld, not %lld; the last error is: %s\n", line, call, got, want, text);
        exit(1);
    }
}

static inline int error_says(const char *words) {
    char text[DC_ERROR_SIZE];
    return check(dc_error(text, sizeof text)) == DC_OK && strstr(text, words) && !strchr(text, '\n');
}
