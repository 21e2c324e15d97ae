/* How far inputs have been imported, as the store's notes hold it: see docs/store-format.md.
 *
 * An input is known by its contents and not by its name. A bookmark holds a checksum of all that
 * precedes it, so it fits a copy, a compressed copy and a file that has grown, and no file that
 * only starts alike. */
#pragma once

#include "sink/importer.h"

/* Says that each record up to a place is stored, if it was received at `floor` or later. */
struct bookmark {
    uint64_t place;   /* how many bytes of lines there are up to there, or a database's id */
    uint32_t sum;     /* of those lines, or of that record */
    uint32_t lengths; /* these two are for text with secrets: see line_sums.h */
    uint32_t hidden;
    int64_t floor; /* INT64_MIN unless older records were left out */
    int64_t time;  /* of the last record */
};

#define BOOKMARK_NONE ((struct bookmark){.floor = INT64_MIN})

struct bookmark_candidate {
    struct bookmark mark;
    /* For the caller to set. A difference shows that this is not the input that left the bookmark,
     * so that its earlier bookmarks do not count either. */
    enum { BOOKMARK_NOT_REACHED, BOOKMARK_FITS, BOOKMARK_DIFFERS } verdict;
    uint32_t serial;
};

struct bookmarks;

/* Fails if a later version of logpond has written bookmarks to the store. */
struct bookmarks *bookmarks_load(const struct importer_type *type, void *importer,
                                 struct error *error);
void bookmarks_free(struct bookmarks *bookmarks);

bool bookmarks_know_family(struct bookmarks *bookmarks, uint64_t family);

/* Selects an input, and lends the bookmarks that may fit it, in order of place. A family is a
 * key that the caller derives from the input. Inputs of different families are never the same. */
struct bookmark_candidate *bookmarks_turn_to(struct bookmarks *bookmarks, uint64_t family,
                                             size_t *count);

/* Call this after setting the verdicts and before bookmarks_choose. Gives a bookmark beyond the
 * input's end, left by an input of which this one may be a shorter copy. Its place is 0 if there
 * is none. */
struct bookmark bookmarks_find_longer(const struct bookmarks *bookmarks);

/* Call this after setting the verdicts. Gives the bookmark up to which there is nothing to add,
 * for an import that leaves out what was received before `floor`. */
struct bookmark bookmarks_choose(struct bookmarks *bookmarks, int64_t floor);

/* Whether a record after the chosen bookmark was already stored by an import with a later floor. */
bool bookmarks_cover(const struct bookmarks *bookmarks, uint64_t place, int64_t received);

/* Notes the input's new bookmark in the store. */
bool bookmarks_note(struct bookmarks *bookmarks, struct bookmark mark, struct error *error);
