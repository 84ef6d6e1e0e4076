/* The one function that Go needs of this Windows library, which Wine 8.0 lacks. */
#include <stddef.h>
#include <stdint.h>

unsigned char SystemFunction036(void *buffer, uint32_t size); /* advapi32's RtlGenRandom */

int ProcessPrng(void *buffer, size_t size) { return size <= UINT32_MAX && SystemFunction036(buffer, (uint32_t)size); }
