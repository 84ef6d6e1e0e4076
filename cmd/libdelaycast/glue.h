/* What the library's Go and C halves share. */
#ifndef GLUE_H
#define GLUE_H

#include "delaycast.h"

/* Go has no const. With these, the compiler holds each export to its prototype. */
typedef const char const_char;
typedef const void const_void;

/* Returns the calling thread's DC_ERROR_SIZE bytes of error text. */
#ifndef _WIN32
__attribute__((visibility("hidden")))
#endif
char *thread_error(void);

#endif
