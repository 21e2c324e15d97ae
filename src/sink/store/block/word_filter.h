/* A block's Bloom filter of words, as words_fold gives them. It comes in sectors, and a search
 * reads just one for each word. */
#pragma once

#include "base/buffer.h"
#include "record/filter/words.h"

enum { WORD_FILTER_SECTOR = 256 };

/* Where a word occurs. The filter keeps the two apart, so that a word found only in templates
 * costs no look at any column. A template that is not plain ASCII counts as a column. */
enum word_home { WORD_IN_TEMPLATE, WORD_IN_COLUMN };

/* Numbers up to this long are left out. They are many, and a large block has most of them. */
enum { WORD_FILTER_LONGEST_SKIPPED = 5 };

/* This many short numbers in a row within one value, as in an IP address, count as one word of a
 * column. */
enum { WORD_FILTER_RUN = 4 };

/* Gathers the words for a filter. A zeroed struct is ready for word_list_reset. */
struct word_list {
    bool is_wanted;
    struct buffer hashes;
    struct words *words;
    struct buffer folded;
    uint64_t runs; /* how many runs of numbers it has been given */
};

void word_list_free(struct word_list *list);

/* If no filter `is_wanted`, it keeps no words. */
void word_list_reset(struct word_list *list, bool is_wanted);

/* Adds the words of a padded piece of text: see words_fold_piece. With `has_lines`, each line is a
 * value. Gives the words folded if the text has a NUL or is not ASCII, and else the text itself.
 * That lasts until the next call. */
struct slice word_list_add_piece(struct word_list *list, struct slice text, enum word_home home,
                                 bool has_lines);

/* Adds the words of a whole message or value, as those of a column. */
void word_list_add_whole(struct word_list *list, struct slice text);

/* Adds one padded word. */
void word_list_add(struct word_list *list, struct slice word, enum word_home home);

/* Appends the filter, if one is wanted, and gives its count of sectors. The filter exceeds
 * `budget` bytes only if a smaller one would be useless. */
uint16_t word_list_write_filter(struct word_list *list, size_t budget, struct buffer *out);

/* Whether the word would be in a filter at all. */
bool word_filter_takes(struct slice word);

/* These take padded words. */
uint64_t word_filter_hash(struct slice word);
uint64_t word_filter_hash_run(const struct slice numbers[WORD_FILTER_RUN]);

uint32_t word_filter_sector_of(uint64_t hash, uint16_t sectors);

/* `sector` is the one that word_filter_sector_of names. A damaged sector gives true for every
 * word. */
bool word_filter_may_have(const char sector[WORD_FILTER_SECTOR], uint64_t hash,
                          enum word_home home);
