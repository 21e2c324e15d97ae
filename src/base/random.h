#pragma once

#include <stdlib.h>
#include <unistd.h>

/* Up to 256 bytes from the kernel, fit for secrets. */
static inline void random_fill(void *bytes, size_t count)
{
    if (getentropy(bytes, count) != 0)
        abort(); /* not on any kernel since 3.17 */
}
