/* snappy, loaded at its first call, since it brings the C++ runtime. protobuf-c is small enough to
 * be linked as usual. */
#pragma once

#include <snappy-c.h>

#include "library/library.h"

#define snappy_uncompress LAZY(snappy, snappy_uncompress)
#define snappy_uncompressed_length LAZY(snappy, snappy_uncompressed_length)
