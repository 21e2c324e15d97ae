/* Turns an unknown word into advice. Offer every right word, then ask for the fix:
 *
 *     struct spelling spelling = spelling_of(word);
 *     for (...) spelling_offer(&spelling, names[i]);
 *     error_set(error, "unknown key ...");
 *     return spelling_advise(&spelling, error);
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

struct spelling {
    struct slice word;
    const char *nearest;
    size_t distance;
    char choices[512];
};

struct spelling spelling_of(struct slice word);

/* `candidate` must outlive the spelling. */
void spelling_offer(struct spelling *spelling, const char *candidate);

/* Adds `did you mean "x"?` to the error, or the list of choices if none is near. Returns false. */
bool spelling_advise(const struct spelling *spelling, struct error *error);

/* The ending of a noun that follows `count`. */
static inline const char *spelling_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
