/* The keys whose values are passwords or tokens. */
#pragma once

#include "base/slice.h"

struct credential_key {
    unsigned kinds; /* a set of mask_kind, which is empty for any other key */
    bool is_header; /* the value may have several words */
};

/* Classifies a key by how it ends, ignoring case and the separators between its words. */
struct credential_key credential_keys_find(struct slice key, bool is_in_url);
