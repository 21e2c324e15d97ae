/* What file_scan.c, which finds the known texts again, shares with the files that judge the rest.
 */
#pragma once

#include "input/file/file_scan.h"

struct text_list {
    struct followed_file *file;
    struct text_list *next;
};

struct series {
    struct name_entry entry;
    const struct followed_file *member; /* a file known before this scan, or NULL */
    int64_t modified;                   /* the latest modification of those files */
    struct text_list *found;            /* the known texts that this scan has found again */
    struct text_list *lost;
    bool has_lost; /* even if all of those have been found again */
    bool is_moving;
};

struct scan {
    struct file_tracker *tracker;
    const struct file_plan *plan;
    struct file_listing *listing;
    struct own_output own;
    struct file_metadata own_streams[2];
    struct name_table series; /* by their paths, and for lost texts also by stems and numbers */
    bool has_lost;
    bool is_settled;
};

/* Finds the series, or makes it. */
struct series *file_scan_series(struct scan *scan, const char *path);

/*
 * Leaves a series for a later pass. A listing that was made during a rotation may lack a file, so
 * nothing new is concluded from it.
 */
void file_scan_put_off(struct scan *scan, const char *series);

/* Whether logpond itself writes the file. If a pattern matches it, the status says so. */
bool file_scan_is_own(struct scan *scan, const struct listed_file *listed);

/*
 * Reports the failure in errno. For ESTALE, which means that the file has moved, it puts the series
 * off instead.
 */
void file_scan_note_failure(struct scan *scan, const struct listed_file *listed,
                            const char *series);

/* Notes that the followed text is in that file. */
void file_scan_attach(struct scan *scan, struct followed_file *file, struct listed_file *listed);

enum copy_verdict {
    NO_COPY,
    IS_COPY,
    TOO_SOON_TO_TELL, /* it repeats a live file that is new too, so the next scan judges it */
    SERIES_IS_MOVING,
};

/* Whether all of a new file's text is in another file of the series `home`. It may block. */
enum copy_verdict file_scan_judge_copy(struct scan *scan, const struct listed_file *listed,
                                       struct file_content *content, const char *home);

void file_scan_take_up(struct scan *scan, struct listed_file *listed);
