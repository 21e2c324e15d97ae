/* What one scan sees on the disk: the files that match the patterns, and those beside them. */
#pragma once

#include "input/file/file_watch.h"

/* A regular file, under a path with no links in it. */
struct listed_file {
    const char *path;
    const char *series;
    struct file_metadata metadata;
    int folder; /* its number in the watch */

    /* These four are set if the file or its series matches a pattern. */
    const struct file_input *input;
    const char *name;
    bool is_match;      /* the file's own name matches */
    bool is_first_look; /* the pattern has not been scanned before */

    struct followed_file *file; /* the followed text that this file holds, or NULL */
    struct name_entry by_path;
    struct name_entry by_inode;
    struct listed_file *first; /* the first listed file with the same inode */
};

/* Whether the file matches a pattern, and its name is not that of a rotated file. */
static inline bool listed_file_is_live(const struct listed_file *listed)
{
    return listed->is_match && strcmp(listed->path, listed->series) == 0;
}

/* Set `watch`, and zero the rest. */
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

/* Adds the files in the folder of `path`, and if `goes_down`, those in its direct subfolders. */
void file_listing_add_neighbours(struct file_listing *listing, const char *path, bool goes_down);

struct listed_file *file_listing_find_path(const struct file_listing *listing, struct slice path);
struct listed_file *file_listing_find_inode(const struct file_listing *listing,
                                            const struct file_metadata *metadata);

/* Notes a problem with a path, for the status to show. If `why` is NULL, errno gives the reason. */
void file_listing_complain(struct file_listing *listing, const char *path, const char *why);

/* Takes over a block, to be freed with the listing. */
void *file_listing_keep(struct file_listing *listing, void *block);
void file_listing_free(struct file_listing *listing);
