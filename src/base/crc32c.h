/* CRC-32C (Castagnoli), with the processor's instruction where it has one. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* Continues `crc`, which is 0 at the start of a message. */
uint32_t crc32c(uint32_t crc, struct slice bytes);

/* The same by table alone, so that a test can hold the two equal. */
uint32_t crc32c_portable(uint32_t crc, struct slice bytes);
