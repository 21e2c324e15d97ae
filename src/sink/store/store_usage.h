/* What `status` shows of a store. */
#pragma once

#include "sink/sink_storage.h"
#include "sink/store/store_folder.h"

struct sink_storage store_usage(const struct store_folder *folder, struct retention retention);
