/* Finds values in a record's message, and adds them to its fields:
 *
 *     "from {ip} port"    a pattern with holes
 *     ~ "(?<ip>\S+)"      the named groups of a regular expression
 *     pairs               logfmt, KEY=value and CEF
 *     json                the members of an object anywhere in the message
 *     access              an access line of Apache, nginx or HAProxy
 *
 * The result depends on the record alone, and takes time in proportion to its size. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "record/record.h"

/* Immutable once it is in use, so threads may share one. */
struct extractor;

/* All of `text` must be one of the forms above. On failure `offset` is that of the mistake in it,
 * and the error has a fix. */
struct extractor *extractor_parse(const char *text, size_t *offset, struct error *error);
void extractor_free(struct extractor *extractor);

/* The forms that are one word, such as "pairs", and then NULL. */
const char *extractor_form_word(size_t index);

/* Says that only these keys will be read, which may be none, so that other fields may be left out.
 * Copies the keys. Call it at most once, before the extractor is in use. */
void extractor_want_only(struct extractor *extractor, const struct slice *keys, size_t count);

/* Makes the extractor count its fields in a record's extracted_field_count, so that text formats do
 * not print them again after the message. Call it before the extractor is in use. */
void extractor_keep_count(struct extractor *extractor);

/* The keys that the extractor can give, which last as long as it does. There are none for `pairs`
 * and `json`, where the message chooses them. */
const struct slice *extractor_keys(const struct extractor *extractor, size_t *count);

/* What `json` reads: the message from its first object that has a key, or the empty slice. */
struct slice extractor_find_object(struct slice message);

/* The working memory of one thread, for any number of extractors. */
struct extractor_scratch;

struct extractor_scratch *extractor_scratch_new(void);
void extractor_scratch_free(struct extractor_scratch *scratch);

enum extractor_result {
    EXTRACTOR_FOUND,
    EXTRACTOR_NOT_FOUND,
    EXTRACTOR_GAVE_UP /* a regular expression needed too much work: see regex.h */
};

/* Changes the record only if something is found, and then only `fields` and its counts; the
 * old array is not written to. A new field replaces an old one of the same key. Values are slices
 * of the message unless they had escapes, and plain decimal numbers are FIELD_JSON. What is new
 * lasts as long as `memory`, the message and the extractor do. */
enum extractor_result extractor_apply(const struct extractor *extractor, struct record *record,
                                      struct extractor_scratch *scratch, struct arena *memory);
