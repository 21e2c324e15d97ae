/* The program is built for any x86-64 processor. A function marked AVX2 may use the instructions of
 * newer ones, and is called only if processor_has_avx2. */
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#include <stdbool.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

static inline bool processor_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2");
}
#endif
