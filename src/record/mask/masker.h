/* What the parts of a masker share. Only this folder uses it. */
#pragma once

#include "record/mask/secrets.h"
#include "record/parse/encoding.h"
#include "record/parse/field_list.h"

struct masker {
    struct secrets secrets;
    bool has_patterns;
    struct regex_scratch *scratch;
    struct encoding_converter *converter;
    struct field_list fields; /* room for reading a pickle */
    struct buffer pair;
};

/* Marks the secrets of a text, for secrets_paint. Returns whether it has any. */
bool masker_find(struct masker *masker, struct frame text);

/* The mask that hides the whole value of this key, or NULL. */
struct mask *masker_mask_of_key(const struct masker *masker, struct slice key);

/* The same as masker_find for a value that is apart from its key, which may be empty. Patterns see
 * the value alone, and as key=value. */
bool masker_find_in_value(struct masker *masker, struct slice key, struct frame value);

void masker_hide_pickle(struct masker *masker, struct frame frame);

/* No input reads UTF-16, but a sender's mistake must not bring its secrets to the disk. */
void masker_hide_utf16(struct masker *masker, struct frame text);

/* For text that is not in UTF-8. */
void masker_hide_encoded(struct masker *masker, struct slice encoding, struct frame text);
