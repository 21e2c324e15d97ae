/* pcre2_dfa_match starts afresh at each place in the text, unless the pattern is anchored. So it is
 * given an anchored one that begins by passing over any text. */
#include "record/filter/regex_scan.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/utf8.h"

/* For each byte, PCRE2 compares every open state with every other. */
#define MOST_COMPARISONS (UINT64_C(1) << 32)

/* PCRE2 keeps two lists of states, with three numbers for each, after two numbers of its own. */
enum { MOST_STATES = 1024, INTS_PER_STATE = 6, INTS_BEFORE_STATES = 2 };

enum { OPTIONS = PCRE2_UTF | PCRE2_ANCHORED | PCRE2_NO_AUTO_POSSESS };

struct regex_scan {
    pcre2_code *code;
};

/* Matches what the one-pass search cannot handle: verbs; groups other than plain and named ones;
 * options other than i, m and s; escapes that refer back, quote, are atomic or name an end of the
 * text; and possessive repeats. */
static const char unsuitable[] = "(?s)\\\\[^AGKQRXZcgkz1-9](*SKIP)(*FAIL)|\\\\|\\(\\*"
                                 "|\\(\\?(?![ims-]*[:)]|P?<\\w)|(?:[*+?]|[\\d,]\\})\\+";

static pcre2_code *compile(struct slice pattern, uint32_t options)
{
    return pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, options, &(int){0}, &(size_t){0},
                         NULL);
}

static bool is_suitable(struct slice pattern)
{
    pcre2_code *code = memory_checked(compile(slice_from_text(unsuitable), 0));
    pcre2_match_data *match = memory_checked(pcre2_match_data_create(1, NULL));
    int result = pcre2_match(code, (PCRE2_SPTR)pattern.data, pattern.length, 0, 0, match, NULL);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return result == PCRE2_ERROR_NOMATCH;
}

struct rewriting {
    struct slice pattern;
    size_t copied;
    struct buffer out;
};

static void copy_up_to(struct rewriting *rewriting, size_t end)
{
    buffer_append_bytes(&rewriting->out, rewriting->pattern.data + rewriting->copied,
                        end - rewriting->copied);
    rewriting->copied = end;
}

/* Writes `\w+` as `(?:\w)+`. PCRE2 counts the turns of the first, and keeps a state for each count.
 */
static int group_repeat(pcre2_callout_enumerate_block *block, void *context)
{
    struct rewriting *rewriting = context;
    const char *item = rewriting->pattern.data + block->pattern_position;
    size_t length = block->next_item_length;
    if (length > 2 && item[length - 1] == '?')
        length--;
    /* PCRE2 reports the items of a group such as (ab){3} once for each copy, so skip those already
     * handled. */
    if (block->pattern_position < rewriting->copied || length < 2 || item[length - 1] != '+' ||
        item[0] == ')' || (length == 2 && item[0] == '\\'))
        return 0;
    copy_up_to(rewriting, block->pattern_position);
    buffer_append(&rewriting->out, SLICE("(?:"));
    copy_up_to(rewriting, block->pattern_position + length - 1);
    buffer_append_byte(&rewriting->out, ')');
    return 0;
}

struct regex_scan *regex_scan_compile(struct slice pattern, bool ignores_case)
{
    uint32_t options = OPTIONS | (ignores_case ? PCRE2_CASELESS : 0);
    pcre2_code *itemised =
        is_suitable(pattern) ? compile(pattern, options | PCRE2_AUTO_CALLOUT) : NULL;
    if (!itemised)
        return NULL;
    struct rewriting rewriting = {.pattern = pattern};
    buffer_append(&rewriting.out, SLICE("(?s:.*)(?:"));
    pcre2_callout_enumerate(itemised, group_repeat, &rewriting);
    copy_up_to(&rewriting, pattern.length);
    buffer_append_byte(&rewriting.out, ')');
    pcre2_code *code = compile(buffer_slice(&rewriting.out), options);
    buffer_free(&rewriting.out);
    pcre2_code_free(itemised);
    if (!code)
        return NULL;
    struct regex_scan *scan = memory_zeroed(sizeof *scan);
    scan->code = code;
    return scan;
}

void regex_scan_free(struct regex_scan *scan)
{
    if (!scan)
        return;
    pcre2_code_free(scan->code);
    free(scan);
}

/* The length of the valid UTF-8 at the start. */
static size_t valid_length(struct slice text)
{
    size_t length = 0;
    for (size_t step = 1; step && length < text.length; length += step)
        step = utf8_decode(slice_after(text, length), &(uint32_t){0});
    return length;
}

enum regex_result regex_scan_search(const struct regex_scan *scan, struct slice text)
{
    uint64_t states = MOST_STATES;
    while (states * states * text.length > MOST_COMPARISONS)
        states /= 2;
    size_t room = INTS_BEFORE_STATES + INTS_PER_STATE * states;
    int *workspace = memory_resize(NULL, room, sizeof *workspace);
    pcre2_match_data *match = memory_checked(pcre2_match_data_create(1, NULL));

    /* This matcher takes only valid UTF-8, so it is given the parts between stray bytes in turn. */
    int result = PCRE2_ERROR_NOMATCH;
    for (size_t at = 0, length = 0; at <= text.length && result == PCRE2_ERROR_NOMATCH;
         at += length + 1) {
        length = valid_length(slice_after(text, at));
        uint32_t options = PCRE2_DFA_SHORTEST | PCRE2_NO_UTF_CHECK | (at ? PCRE2_NOTBOL : 0) |
                           (at + length < text.length ? PCRE2_NOTEOL : 0);
        result = pcre2_dfa_match(scan->code, (PCRE2_SPTR)(length ? text.data + at : ""), length, 0,
                                 options, match, NULL, workspace, room);
    }
    pcre2_match_data_free(match);
    free(workspace);
    if (result >= 0)
        return REGEX_FOUND;
    return result == PCRE2_ERROR_NOMATCH ? REGEX_NOT_FOUND : REGEX_GAVE_UP;
}
