/* What one scan sees on the disk: the files that match the patterns, and those beside them. */
#pragma once

#include "input/file/file_watch.h"

/* A regular file, under a path with no links in it. */
struct listed_file {
    const char *path;
    const char *series;
    struct file_metadata metadata;
    int folder; /* its number in the watch */

    /* These are set if it or its series matches a pattern. */
    const struct file_input *input;
    const char *name;
    bool is_match;      /* it does so itself */
    bool is_first_look; /* the pattern has not been scanned before */

    struct followed_file *file; /* the tracker's */
    struct name_entry by_path;
    struct name_entry by_inode;
    struct listed_file *first; /* of those with its inode */
};

/* Whether it matches a pattern, under a name that is no rotated one. */
static inline bool listed_file_is_live(const struct listed_file *listed)
{
    return listed->is_match && strcmp(listed->path, listed->series) == 0;
}

/* Starts as {.watch}. */
struct file_listing {
    struct file_watch *watch;
    struct listed_file **files;
    size_t count;
    struct buffer troubles; /* pairs of a path and a message, each with a NUL */
    size_t trouble_count;

    /* The rest is private. */
    struct name_table folders, paths, inodes;
    struct buffer blocks; /* pointers to free */
};

/* Gives false if a folder could not be read, and nothing has matched. */
bool file_listing_add_pattern(struct file_listing *listing, const struct file_input *input,
                              const char *pattern, bool is_first_look);

/* Adds the files beside `path`, and perhaps those in the folders beside it. */
void file_listing_add_neighbours(struct file_listing *listing, const char *path, bool goes_down);

struct listed_file *file_listing_find_path(const struct file_listing *listing, struct slice path);
struct listed_file *file_listing_find_inode(const struct file_listing *listing,
                                            const struct file_metadata *metadata);

/* Notes what the status is to say about a path: `why`, or if that is NULL, what errno does. */
void file_listing_complain(struct file_listing *listing, const char *path, const char *why);

/* Takes over a block, to be freed with the listing. */
void *file_listing_keep(struct file_listing *listing, void *block);
void file_listing_free(struct file_listing *listing);
