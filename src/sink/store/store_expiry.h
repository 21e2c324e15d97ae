/* Applies `keep` to a store, by removing the records that are older. */
#pragma once

#include "sink/retention/timeline.h"
#include "sink/store/store_rewrite.h"

/* How far past `keep` a record may be before its file is rewritten. The delay lets one rewrite
 * remove many records. */
int64_t store_expiry_slack(int64_t keep);

/* Gives a file that has records to expire, or 0. */
uint32_t store_expiry_find(const struct store_folder *folder, struct timeline *timeline,
                           int64_t keep);

bool store_expiry_apply(struct store_folder *folder, uint32_t number, struct timeline *timeline,
                        int64_t keep, struct error *error);
