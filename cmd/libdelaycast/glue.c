//go:build cgo

#include "glue.h"

char *thread_error(void) {
    static _Thread_local char text[DC_ERROR_SIZE];
    return text;
}
