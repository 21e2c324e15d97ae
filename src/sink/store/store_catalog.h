/* What files a store has, and what each may hold.
 *
 * The files are the truth. The server keeps a summary of them in the file `catalog`, so that a
 * search opens only those in its range, and knows when one is missing. A file that the catalog
 * lists as closed only loses records, so a summary that is out of date still covers it. */
#pragma once

#include "query/query.h"
#include "sink/store/store_file.h"

struct store_entry {
    uint32_t number;
    /* The catalog lists the file, so it did exist. If false, the members below are unknown. */
    bool is_listed;
    bool is_closed; /* nothing is appended to it */
    bool is_damaged;
    bool is_untidy; /* a rewrite would make it smaller, or quicker to search */
    /* Summarises the file as if it were one block. The bounds also cover any lost records. */
    struct block_header span;
    int64_t oldest; /* the least `received` */
    uint64_t sequence;

    /* The members below are not saved in the catalog file. */
    bool is_busy; /* an import is writing it */
    /* The earliest time for a rewrite, on the steady clock. keep-size does not wait for it. */
    int64_t next_rewrite;
    bool knows_trim_from;   /* if false, `span` gives a lower bound instead */
    struct place trim_from; /* the first block that keep-size would take from, or PLACE_END */
};

/* A zeroed struct is an empty catalog. */
struct store_catalog {
    struct store_entry *entries; /* in order of number */
    size_t count;
    size_t capacity;
};

/* Replaces the entries with those of the stored catalog, if that is sound and is this folder's own,
 * and adds one for each other file. Fails with ENOTSUP for a later version. */
bool store_catalog_list(struct store_catalog *catalog, const struct store_dir *dir,
                        struct error *error);

/* Fails with ENOTSUP if any of the files is of a later version. */
bool store_catalog_check_versions(const struct store_catalog *catalog, const struct store_dir *dir,
                                  struct error *error);

/* Saves the catalog, or deletes the stored one if the write fails. Deleting needs no free space,
 * and only makes searches slower. `is_final` says that the server is stopping. */
bool store_catalog_save(const struct store_catalog *catalog, const struct store_dir *dir,
                        bool is_final, struct error *error);

/* The size of the catalog file, in bytes. */
uint64_t store_catalog_size(const struct store_catalog *catalog);

/* Gives NULL if there is none. Adding and removing move the entries. */
struct store_entry *store_catalog_find(const struct store_catalog *catalog, uint32_t number);
struct store_entry *store_catalog_add(struct store_catalog *catalog, uint32_t number);
void store_catalog_remove(struct store_catalog *catalog, uint32_t number);

/* The highest number that the server or an import has given a file, or one less than the first. */
uint32_t store_catalog_last_number(const struct store_catalog *catalog, bool is_imported);

void store_catalog_free(struct store_catalog *catalog);

/* Brings the entry's summary up to date, but for `is_closed` and `is_untidy`. */
void store_entry_describe(struct store_entry *entry, const struct store_file *file);

/* Gives the sequence to pass to store_file_expect. The entry must have been read before the
 * file. */
uint64_t store_entry_least_sequence(const struct store_entry *entry);

static inline struct place block_first_place(const struct block_header *block)
{
    return (struct place){block->stamps.least, block->ids.least};
}
