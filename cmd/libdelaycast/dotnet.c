//go:build cgo

/*
 * On Linux, .NET stops a thread for its collector with SIGRTMIN. As Go loads, it moves that
 * handler to the alternate signal stack, which the handler overflows. So it is moved back, and
 * the signal waits while a thread is in Go, whose own stacks are smaller still.
 */
#define _XOPEN_SOURCE 700
#include "glue.h"

#ifdef __linux__
#include <signal.h>
#include <stdatomic.h>

static struct sigaction before_go;
static atomic_int moved_back;

__attribute__((constructor(101))) static void look_before_go(void) { sigaction(SIGRTMIN, NULL, &before_go); }

int32_t dc_in_dotnet(void) {
    if (before_go.sa_flags & SA_SIGINFO && !atomic_exchange(&moved_back, 1)) sigaction(SIGRTMIN, &before_go, NULL);
    return DC_OK;
}

/* Every export enters Go through crosscall2, and the linker sends those calls here. */
void __real_crosscall2(void (*function)(void *), void *arguments, int size, size_t context);

HIDDEN void __wrap_crosscall2(void (*function)(void *), void *arguments, int size, size_t context) {
    sigset_t held, old;
    const int holds = atomic_load(&moved_back);
    if (holds) {
        sigemptyset(&held);
        sigaddset(&held, SIGRTMIN);
        pthread_sigmask(SIG_BLOCK, &held, &old);
    }
    __real_crosscall2(function, arguments, size, context);
    if (holds) pthread_sigmask(SIG_SETMASK, &old, NULL);
}
#else
#ifdef _WIN32
__declspec(dllexport)
#endif
int32_t dc_in_dotnet(void) { return DC_OK; }
#endif
