/* `keep` for a store. */
#pragma once

#include "sink/retention/timeline.h"
#include "sink/store/store_rewrite.h"

/* A file is left until a record has outstayed `keep` by this, so that one rewrite does for many. */
int64_t store_expiry_slack(int64_t keep);

/* Gives a file that has records to expire, or 0. */
uint32_t store_expiry_find(const struct store_folder *folder, struct timeline *timeline,
                           int64_t keep);

bool store_expiry_apply(struct store_folder *folder, uint32_t number, struct timeline *timeline,
                        int64_t keep, struct error *error);
