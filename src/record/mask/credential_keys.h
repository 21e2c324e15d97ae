/* The keys whose values are passwords or tokens. */
#pragma once

#include "base/slice.h"

struct credential_key {
    unsigned kinds;   /* a set of mask_kind, which is empty for any other key */
    bool is_header;   /* the value may have several words */
    bool needs_query; /* it is a secret's key only as a parameter of a URL's query */
};

/* Classifies a key by how it ends, ignoring case and the separators between its words. */
struct credential_key credential_keys_find(struct slice key);

/* Whether the key's value is a URL's query, as that of url.query is. */
bool credential_keys_holds_query(struct slice key);
