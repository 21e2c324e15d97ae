/* PCRE2's own match limit starts afresh at each place in the text, so it lets `a.*b` take quadratic
 * time. A callout after each repeat therefore charges the whole search to one budget.
 * PCRE2_AUTO_CALLOUT would do that too, but its callout before the first item turns off the JIT's
 * shortcuts, without which a pattern like `\w+@` is itself quadratic. */
#include "record/filter/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "record/filter/regex_scan.h"

/* A step is a callout, or a byte passed between two. */
enum { BASE_STEPS = 1000000, STEPS_PER_BYTE = 64 };

/* A repeated group uses some tens of bytes of JIT stack for each repetition, and may repeat once
 * for each byte of the text. */
#define FIRST_STACK (32 * KIB)
#define LARGEST_STACK (128 * MIB)

/* Text up to this length cannot leave much of the stack resident. */
#define SHORT_TEXT (16 * KIB)

struct regex {
    pcre2_code *code;
    uint32_t highest_reference; /* the last group that a back reference names, or 0 */
    struct regex_scan *scan;    /* for text on which backtracking runs out of steps, or NULL */
    uint32_t capture_count;
    uint32_t name_size; /* of an entry in `names`: two bytes of a group's number, and its name */
    const unsigned char *names;
};

struct meter {
    int64_t steps_left;
    size_t attempt; /* where the present attempt to match began */
    size_t position;
    uint32_t highest_reference;
};

struct regex_scratch {
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    struct meter meter;
};

static uint32_t pattern_info(const pcre2_code *code, uint32_t what)
{
    uint32_t value = 0;
    pcre2_pattern_info(code, what, &value);
    return value;
}

static pcre2_code *compile(struct slice pattern, uint32_t options, size_t *offset,
                           struct error *error)
{
    int cause = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, options, &cause, offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(cause, reason, sizeof reason);
        error_set(error, "bad pattern: %s; use PCRE2 syntax, with \\ before a plain ( [ * + or ?",
                  (const char *)reason);
    }
    return code;
}

/* What is added to a pattern, by offset. */
struct edits {
    struct slice pattern;
    bool *ends_repeat;
    bool *starts_negation; /* \S, \D or \W */
};

static int note_item(pcre2_callout_enumerate_block *block, void *context)
{
    struct edits *edits = context;
    struct slice rest = slice_after(edits->pattern, block->pattern_position);
    struct slice item = slice_trim(slice_head(rest, block->next_item_length));
    /* One byte alone is a literal between \Q and \E. */
    if (item.length > 1 && strchr("*+?}", item.data[item.length - 1]))
        edits->ends_repeat[item.data + item.length - edits->pattern.data] = true;
    if (item.length > 1 && item.data[0] == '\\' && strchr("SDW", item.data[1]))
        edits->starts_negation[item.data - edits->pattern.data] = true;
    return 0;
}

/* `itemised` is the pattern with automatic callouts, which tell where each of its items lies. Where
 * invalid UTF-8 is allowed, the JIT of PCRE2 10.42 has \S, \D and \W match nothing past ASCII, so
 * they become sets. */
static void append_metered(struct buffer *out, struct slice pattern, const pcre2_code *itemised)
{
    bool *marks = memory_zeroed(2 * (pattern.length + 1) * sizeof(bool));
    struct edits edits = {pattern, marks, marks + pattern.length + 1};
    pcre2_callout_enumerate(itemised, note_item, &edits);
    for (size_t i = 0; i < pattern.length; i++) {
        if (edits.starts_negation[i])
            buffer_printf(out, "[^\\%c]", pattern.data[++i] | 0x20);
        else
            buffer_append_byte(out, pattern.data[i]);
        if (edits.ends_repeat[i + 1])
            buffer_append(out, SLICE("(?C)"));
    }
    free(marks);
}

/* Beside a callout, a group that captures also turns off the JIT's shortcuts, and a search has no
 * use for captures. Without named groups, a pattern that refers to a group fails to compile once
 * they are gone. */
static bool can_drop_captures(struct slice pattern, uint32_t options, const pcre2_code *itemised)
{
    if (pattern_info(itemised, PCRE2_INFO_NAMECOUNT))
        return false;
    size_t offset = 0;
    struct error ignored;
    pcre2_code *trial = compile(pattern, options | PCRE2_NO_AUTO_CAPTURE, &offset, &ignored);
    bool compiles = trial != NULL;
    pcre2_code_free(trial);
    return compiles;
}

static bool needs_unicode(struct slice pattern)
{
    for (size_t i = 0; i < pattern.length; i++) {
        if (pattern.data[i] & 0x80 ||
            (i && pattern.data[i - 1] == '\\' && strchr("pPxX", pattern.data[i])))
            return true;
    }
    return false;
}

static struct regex *build(struct slice pattern, bool ignores_case, bool keeps_groups,
                           size_t *offset, struct error *error)
{
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                       (ignores_case ? PCRE2_CASELESS : 0);
    /* In UTF mode, \S+ stops at an invalid byte, and would leave the rest of a secret. */
    if (keeps_groups && !needs_unicode(pattern))
        options = PCRE2_NEVER_BACKSLASH_C;
    pcre2_code *itemised = compile(pattern, options | PCRE2_AUTO_CALLOUT, offset, error);
    if (!itemised)
        return NULL;
    struct buffer metered = {0};
    append_metered(&metered, pattern, itemised);
    /* A back reference can be charged for only once its group has closed. */
    uint32_t highest_reference = pattern_info(itemised, PCRE2_INFO_BACKREFMAX);
    if (highest_reference)
        options |= PCRE2_AUTO_CALLOUT;
    else if (!keeps_groups && can_drop_captures(pattern, options, itemised))
        options |= PCRE2_NO_AUTO_CAPTURE;
    pcre2_code_free(itemised);

    pcre2_code *code = compile(slice_from_text(buffer_text(&metered)), options, offset, error);
    buffer_free(&metered);
    *offset = 0;
    if (!code)
        return NULL;
    /* Where executable memory is forbidden this fails, and pcre2_match interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

    struct regex *regex = memory_zeroed(sizeof *regex);
    *regex = (struct regex){.code = code,
                            .highest_reference = highest_reference,
                            .scan = regex_scan_compile(pattern, ignores_case),
                            .capture_count = pattern_info(code, PCRE2_INFO_CAPTURECOUNT),
                            .name_size = pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE)};
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, (void *)&regex->names);
    return regex;
}

struct regex *regex_compile(struct slice pattern, bool ignores_case, size_t *offset,
                            struct error *error)
{
    return build(pattern, ignores_case, false, offset, error);
}

struct regex *regex_compile_with_groups(struct slice pattern, size_t *offset, struct error *error)
{
    return build(pattern, false, true, offset, error);
}

void regex_free(struct regex *regex)
{
    if (!regex)
        return;
    regex_scan_free(regex->scan);
    pcre2_code_free(regex->code);
    free(regex);
}

/* A back reference that fails may have read this much, without moving the position. */
static int64_t captured_length(const pcre2_callout_block *block, uint32_t highest_group)
{
    size_t length = 0;
    for (size_t group = 1; group <= highest_group && group < block->capture_top; group++) {
        const size_t *ends = &block->offset_vector[2 * group];
        length += ends[1] > ends[0] ? ends[1] - ends[0] : 0;
    }
    return (int64_t)length;
}

static int charge(pcre2_callout_block *block, void *context)
{
    struct meter *meter = context;
    size_t from = block->start_match == meter->attempt ? meter->position : block->start_match;
    meter->steps_left -= 1 + llabs((int64_t)block->current_position - (int64_t)from);
    meter->steps_left -= captured_length(block, meter->highest_reference);
    meter->attempt = block->start_match;
    meter->position = block->current_position;
    return meter->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static void renew_stack(struct regex_scratch *scratch)
{
    pcre2_jit_stack_free(scratch->stack);
    scratch->stack = pcre2_jit_stack_create(FIRST_STACK, LARGEST_STACK, NULL);
    pcre2_jit_stack_assign(scratch->context, NULL, scratch->stack);
}

struct regex_scratch *regex_scratch_new(void)
{
    struct regex_scratch *scratch = memory_zeroed(sizeof *scratch);
    scratch->match = memory_checked(pcre2_match_data_create(1, NULL));
    scratch->context = memory_checked(pcre2_match_context_create(NULL));
    pcre2_set_callout(scratch->context, charge, &scratch->meter);
    pcre2_set_heap_limit(scratch->context, LARGEST_STACK / KIB);
    renew_stack(scratch);
    return scratch;
}

void regex_scratch_free(struct regex_scratch *scratch)
{
    if (!scratch)
        return;
    pcre2_jit_stack_free(scratch->stack);
    pcre2_match_context_free(scratch->context);
    pcre2_match_data_free(scratch->match);
    free(scratch);
}

static void renew_budget(const struct regex *regex, struct slice text,
                         struct regex_scratch *scratch)
{
    int64_t steps = BASE_STEPS + STEPS_PER_BYTE * (int64_t)text.length;
    scratch->meter =
        (struct meter){.steps_left = steps, .highest_reference = regex->highest_reference};
    pcre2_set_match_limit(scratch->context, steps < UINT32_MAX ? (uint32_t)steps : UINT32_MAX);
}

static enum regex_result backtrack(const struct regex *regex, struct slice text,
                                   struct regex_scratch *scratch)
{
    renew_budget(regex, text, scratch);
    int result = pcre2_match(regex->code, (PCRE2_SPTR)(text.length ? text.data : ""), text.length,
                             0, 0, scratch->match, scratch->context);
    if (text.length > SHORT_TEXT)
        renew_stack(scratch);
    if (result >= 0)
        return REGEX_FOUND;
    return result == PCRE2_ERROR_NOMATCH ? REGEX_NOT_FOUND : REGEX_GAVE_UP;
}

enum regex_result regex_search(const struct regex *regex, struct slice text,
                               struct regex_scratch *scratch)
{
    enum regex_result result = backtrack(regex, text, scratch);
    return result == REGEX_GAVE_UP && regex->scan ? regex_scan_search(regex->scan, text) : result;
}

size_t regex_group_count(const struct regex *regex)
{
    return pattern_info(regex->code, PCRE2_INFO_NAMECOUNT);
}

struct slice regex_group_name(const struct regex *regex, size_t group)
{
    return slice_from_text((const char *)regex->names + group * regex->name_size + 2);
}

static void make_room_for_groups(const struct regex *regex, struct regex_scratch *scratch)
{
    if (pcre2_get_ovector_count(scratch->match) <= regex->capture_count) {
        pcre2_match_data_free(scratch->match);
        scratch->match = memory_checked(pcre2_match_data_create(regex->capture_count + 1, NULL));
    }
}

enum regex_result regex_capture(const struct regex *regex, struct slice text,
                                struct regex_scratch *scratch)
{
    make_room_for_groups(regex, scratch);
    enum regex_result result = backtrack(regex, text, scratch);
    if (result == REGEX_GAVE_UP && regex->scan &&
        regex_scan_search(regex->scan, text) == REGEX_NOT_FOUND)
        return REGEX_NOT_FOUND;
    return result;
}

bool regex_group_text(const struct regex *regex, size_t group, struct slice text,
                      const struct regex_scratch *scratch, struct slice *value)
{
    const unsigned char *entry = regex->names + group * regex->name_size;
    size_t number = (size_t)entry[0] << 8 | entry[1];
    const size_t *ends = pcre2_get_ovector_pointer(scratch->match) + 2 * number;
    if (ends[0] > ends[1] || ends[1] > text.length)
        return false;
    *value = slice_after(slice_head(text, ends[1]), ends[0]);
    return true;
}

bool regex_each(const struct regex *regex, struct slice text, bool is_cut,
                struct regex_scratch *scratch, regex_visitor *visit, void *context)
{
    make_room_for_groups(regex, scratch);
    renew_budget(regex, text, scratch);
    const size_t *ends = pcre2_get_ovector_pointer(scratch->match);
    uint32_t options = PCRE2_NOTEMPTY | (is_cut ? PCRE2_PARTIAL_HARD : 0);
    int result = 0;
    for (size_t from = 0; result >= 0 && from < text.length; from = ends[1]) {
        result = pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.length, from, options,
                             scratch->match, scratch->context);
        if (result == 1 || result == PCRE2_ERROR_PARTIAL)
            visit(context, ends[0], ends[1]);
        for (size_t group = 1; (int)group < result; group++) {
            if (ends[2 * group] < ends[2 * group + 1])
                visit(context, ends[2 * group], ends[2 * group + 1]);
        }
    }
    if (text.length > SHORT_TEXT)
        renew_stack(scratch);
    return result >= 0 || result == PCRE2_ERROR_NOMATCH || result == PCRE2_ERROR_PARTIAL;
}
