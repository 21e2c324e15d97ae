/* PCRE2 patterns for text that a sender chose. The text need not be valid UTF-8, and a search gives
 * up after an amount of work that is proportional to its length. Work is counted and not timed, so
 * the same text always gets the same answer. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Immutable, so threads may share one. */
struct regex;

/* On failure `offset` is that of the mistake in the pattern. */
struct regex *regex_compile(struct slice pattern, bool ignores_case, size_t *offset,
                            struct error *error);
void regex_free(struct regex *regex);

/* The working memory of one thread, for any number of patterns. */
struct regex_scratch;

struct regex_scratch *regex_scratch_new(void);
void regex_scratch_free(struct regex_scratch *scratch);

enum regex_result { REGEX_FOUND, REGEX_NOT_FOUND, REGEX_GAVE_UP };

enum regex_result regex_search(const struct regex *regex, struct slice text,
                               struct regex_scratch *scratch);

/* The named groups, numbered from 0 in the order of their names. */
size_t regex_group_count(const struct regex *regex);
struct slice regex_group_name(const struct regex *regex, size_t group);

/* A search that also notes where the groups matched. That takes backtracking, so it gives up on
 * some text in which regex_search finds a match. */
enum regex_result regex_capture(const struct regex *regex, struct slice text,
                                struct regex_scratch *scratch);

/* After regex_capture has found a match in `text`. False if the group had no part in it. */
bool regex_group_text(const struct regex *regex, size_t group, struct slice text,
                      const struct regex_scratch *scratch, struct slice *value);

/* For regex_each, which needs the groups that have no name too. */
struct regex *regex_compile_with_groups(struct slice pattern, size_t *offset, struct error *error);

typedef void regex_visitor(void *context, size_t start, size_t end);

/* Visits the groups of every match, or the whole match if no group has a part in it. In text that
 * `is_cut`, it also visits what could begin a match at the end. Returns false if it gave up. */
bool regex_each(const struct regex *regex, struct slice text, bool is_cut,
                struct regex_scratch *scratch, regex_visitor *visit, void *context);
