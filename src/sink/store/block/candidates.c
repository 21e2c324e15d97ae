#include "sink/store/block/candidates.h"

#include <stdlib.h>

#include "base/scan.h"
#include "record/filter/filter_fragments.h"

#define APP_FIELD QUERY_FIELD(PROPERTY_APP)
#define SHAPE_FIELDS                                                                               \
    (APP_FIELD | QUERY_FIELD(PROPERTY_MSGID) | QUERY_FIELD(PROPERTY_FACILITY) |                    \
     QUERY_FIELD(PROPERTY_SEVERITY))

/* One node of the filter. */
struct test {
    const struct filter_node *node;
    struct test *operands;
    struct test *next;
    unsigned fields; /* the fields that the node and its operands read */
    struct needles needles;
    uint8_t *stream_verdicts; /* once they are known */
};

struct selector {
    struct block_reader *reader;
    struct test *root;  /* or NULL */
    bool *host_streams; /* if the query names a host, which streams belong to it */
    struct wanted_parts parts;
    struct slice *keys;
    bool wants_all_keys;
};

static size_t count_nodes(const struct filter_node *node)
{
    size_t count = 1;
    for (const struct filter_node *operand = node->operands; operand; operand = operand->next)
        count += count_nodes(operand);
    return count;
}

/* A negated pattern gets no needles. It may be undecided on a record that lacks its fragments,
 * and under `not` that differs from failing. */
static void prepare_needles(struct selector *selector, struct test *test, bool is_negated)
{
    struct block_reader *reader = selector->reader;
    const struct filter_node *node = test->node;
    struct slice text = filter_node_text(node);
    if (node->kind == FILTER_WORDS) {
        test->needles = needles_of_phrase(reader, text);
    } else if (node->property.kind == PROPERTY_MESSAGE && !is_negated) {
        bool ignores_case = filter_fragments_list(node, &reader->text);
        test->needles = needles_of_fragments(reader, buffer_slice(&reader->text), ignores_case);
    } else if (node->property.kind == PROPERTY_FIELD && node->kind == FILTER_TEXT &&
               !reader->pages.front.has_unread_fields && scan_json_special(text) == text.length) {
        /* The fragments of a plain value are its words, and the filter of words ignores case. */
        filter_fragments_list(node, &reader->text);
        test->needles = needles_of_phrase(reader, buffer_slice(&reader->text));
    }
    reader->text.length = 0;
}

static struct test *prepare(struct selector *selector, const struct filter_node *node,
                            bool is_negated)
{
    struct test *test = block_reader_take(selector->reader, 1, sizeof *test);
    test->node = node;
    struct test **link = &test->operands;
    for (const struct filter_node *operand = node->operands; operand; operand = operand->next) {
        *link = prepare(selector, operand, is_negated || node->kind == FILTER_NOT);
        test->fields |= (*link)->fields;
        link = &(*link)->next;
    }
    if (node->operands)
        return test;
    test->fields = QUERY_FIELD(node->property.kind);
    if (node->kind == FILTER_WORDS) {
        test->fields |= QUERY_FIELD(PROPERTY_FIELD);
        selector->wants_all_keys = true;
    } else if (node->property.kind == PROPERTY_FIELD) {
        selector->keys[selector->parts.key_count++] = node->property.key;
    }
    prepare_needles(selector, test, is_negated);
    return test;
}

static enum filter_verdict judge(struct selector *selector, const struct test *test,
                                 const struct record *record)
{
    struct block_reader *reader = selector->reader;
    if (!reader->filter_scratch)
        reader->filter_scratch = filter_scratch_new();
    return filter_judge(&(struct filter){.root = (struct filter_node *)test->node}, record,
                        reader->filter_scratch);
}

static bool goes_by_stream(const struct test *test)
{
    return !(test->fields & ~(STREAM_FIELDS | APP_FIELD));
}

/* Gives NULL after a failure. */
static const uint8_t *judge_streams(struct selector *selector, struct test *test)
{
    struct block_reader *reader = selector->reader;
    if (test->stream_verdicts || !block_reader_load_streams(reader))
        return test->stream_verdicts;
    test->stream_verdicts = block_reader_take(reader, reader->stream_count, 1);
    struct record record = {0};
    for (uint32_t i = 0; i < reader->stream_count; i++) {
        block_stream_describe(&reader->streams[i], &record);
        test->stream_verdicts[i] = (uint8_t)judge(selector, test, &record);
    }
    return test->stream_verdicts;
}

static bool has_verdict(struct selector *selector, struct test *test, enum filter_verdict verdict)
{
    const uint8_t *verdicts = judge_streams(selector, test);
    return verdicts && memchr(verdicts, (int)verdict, selector->reader->stream_count);
}

/* Whether any record may pass, judging by the block's filter of words and, if `by_streams` is
 * set, by its streams. */
static bool may_pass(struct selector *selector, struct test *test, bool by_streams)
{
    if (by_streams && test->fields & STREAM_FIELDS && goes_by_stream(test))
        return has_verdict(selector, test, FILTER_PASSES) ||
               has_verdict(selector, test, FILTER_UNDECIDED);
    if (test->node->kind != FILTER_AND && test->node->kind != FILTER_OR)
        return !test->needles.is_absent;
    bool is_or = test->node->kind == FILTER_OR;
    for (struct test *operand = test->operands; operand; operand = operand->next) {
        if (may_pass(selector, operand, by_streams) == is_or)
            return is_or;
    }
    return !is_or;
}

static bool find_host(struct selector *selector, struct slice host)
{
    struct block_reader *reader = selector->reader;
    if (!block_reader_load_streams(reader))
        return false;
    selector->host_streams = block_reader_take(reader, reader->stream_count, sizeof(bool));
    bool is_there = false;
    char *name = slice_to_text(host);
    for (uint32_t i = 0; i < reader->stream_count; i++) {
        struct slice own = reader->streams[i].host;
        is_there |= selector->host_streams[i] =
            slice_equals(own, host) || slice_is_keyword(own, name);
    }
    free(name);
    selector->parts.fields |= QUERY_FIELD(PROPERTY_HOST);
    return is_there;
}

struct selector *selector_new(struct block_reader *reader, const struct query *query)
{
    struct selector *selector = block_reader_take(reader, 1, sizeof *selector);
    selector->reader = reader;
    selector->parts.fields = query->fields;
    selector->wants_all_keys = query->fields & QUERY_FIELD(PROPERTY_FIELD) && !query->key_count;
    size_t most_keys = query->key_count + (query->filter ? count_nodes(query->filter->root) : 0);
    selector->parts.keys = selector->keys =
        block_reader_take(reader, most_keys, sizeof(struct slice));
    for (size_t i = 0; i < query->key_count; i++)
        selector->keys[selector->parts.key_count++] = query->keys[i];
    if (query->filter) {
        selector->root = prepare(selector, query->filter->root, false);
        selector->parts.fields |= selector->root->fields;
        if (!may_pass(selector, selector->root, false) ||
            !may_pass(selector, selector->root, !reader->pages.front.has_unread_fields))
            return NULL;
    }
    if (selector->wants_all_keys)
        selector->parts.key_count = 0;
    return !query->host.length || find_host(selector, query->host) ? selector : NULL;
}

struct wanted_parts selector_parts(const struct selector *selector)
{
    return selector->parts;
}

/* Returns false if the filter cannot decide. */
static bool select_severities(struct selector *selector, const struct block_stream *stream,
                              uint8_t *passing)
{
    struct record record = {0};
    block_stream_describe(stream, &record);
    for (unsigned rest = stream->severities; rest; rest &= rest - 1) {
        record.severity = (uint8_t)__builtin_ctz(rest);
        enum filter_verdict verdict = judge(selector, selector->root, &record);
        if (verdict == FILTER_UNDECIDED)
            return false;
        *passing |= (uint8_t)((verdict == FILTER_PASSES) << record.severity);
    }
    return stream->severities != 0;
}

const uint8_t *selector_select_streams(struct selector *selector)
{
    struct block_reader *reader = selector->reader;
    struct test *root = selector->root;
    if ((root && (root->fields & ~SUMMARY_FIELDS || reader->pages.front.has_unread_fields)) ||
        !block_reader_load_streams(reader) ||
        (root && goes_by_stream(root) && has_verdict(selector, root, FILTER_UNDECIDED)))
        return NULL;
    uint8_t *passing = block_reader_take(reader, reader->stream_count, 1);
    for (uint32_t i = 0; i < reader->stream_count; i++) {
        if (selector->host_streams && !selector->host_streams[i])
            continue;
        if (!root || goes_by_stream(root))
            passing[i] = !root || root->stream_verdicts[i] == FILTER_PASSES ? UINT8_MAX : 0;
        else if (!select_severities(selector, &reader->streams[i], &passing[i]))
            return NULL;
    }
    return passing;
}

/* The work on one shape. */
struct selection {
    struct selector *selector;
    struct block_shape *shape;
    size_t words;
};

/* Starts with all of `rows` in doubt. */
static struct candidates start_from(const struct selection *selection, const uint64_t *rows)
{
    uint64_t *sets =
        block_reader_take(selection->selector->reader, 2 * selection->words, sizeof *sets);
    memcpy(sets, rows, selection->words * sizeof *sets);
    return (struct candidates){sets, sets + selection->words};
}

static void settle(const struct selection *selection, struct candidates rows,
                   enum filter_verdict verdict)
{
    if (verdict == FILTER_PASSES)
        memcpy(rows.sure, rows.maybe, selection->words * sizeof *rows.sure);
    else if (verdict == FILTER_FAILS)
        memset(rows.maybe, 0, selection->words * sizeof *rows.maybe);
}

/* The shape's records differ in nothing that the test reads. */
static void select_by_shape(const struct selection *selection, const struct test *test,
                            struct candidates rows)
{
    const struct shape_parts *parts = &selection->shape->parts;
    const struct block_header *header = &selection->selector->reader->pages.front.header;
    struct record record = {.time = header->times.least,
                            .received = header->received.least,
                            .facility = parts->facility,
                            .severity = parts->severity,
                            .app = parts->app,
                            .msgid = parts->msgid};
    settle(selection, rows, judge(selection->selector, test, &record));
}

static void select_by_stream(const struct selection *selection, struct test *test,
                             struct candidates rows)
{
    const uint8_t *verdicts = judge_streams(selection->selector, test);
    const uint32_t *streams =
        block_reader_load_streams_of(selection->selector->reader, selection->shape);
    for (size_t word = 0; verdicts && streams && word < selection->words; word++) {
        uint64_t failing = 0;
        uint64_t passing = 0;
        for (uint64_t rest = rows.maybe[word]; rest; rest &= rest - 1) {
            uint8_t verdict = verdicts[streams[word * 64 + (size_t)__builtin_ctzll(rest)]];
            failing |= verdict == FILTER_FAILS ? rest & -rest : 0;
            passing |= verdict == FILTER_PASSES ? rest & -rest : 0;
        }
        rows.maybe[word] &= ~failing;
        rows.sure[word] = passing;
    }
}

static bool is_same_for_shape(const struct selection *selection, const struct test *test)
{
    const struct filter_node *node = test->node;
    const struct shape_parts *parts = &selection->shape->parts;
    const struct block_header *header = &selection->selector->reader->pages.front.header;
    if (node->kind == FILTER_TIME) {
        struct block_bounds bounds =
            node->property.kind == PROPERTY_TIME ? header->times : header->received;
        return node->time < bounds.least || node->time > bounds.most;
    }
    if (!node->operands && node->property.kind == PROPERTY_FIELD)
        return !memmem(parts->fields.data, parts->fields.length, node->property.key.data,
                       node->property.key.length);
    return !(test->fields & ~SHAPE_FIELDS);
}

static void select_rows(const struct selection *selection, struct test *test,
                        struct candidates rows);

/* Operands that read no text go first, since they may spare the others their work. */
static void select_by_logic(const struct selection *selection, const struct test *test,
                            struct candidates rows)
{
    bool is_and = test->node->kind == FILTER_AND;
    size_t words = selection->words;
    /* For an `and` the rows that every operand passes, and else those that any may. */
    uint64_t *gathered = start_from(selection, rows.maybe).maybe;
    uint64_t *unsettled = is_and ? rows.maybe : start_from(selection, rows.maybe).maybe;
    if (!is_and)
        memset(gathered, 0, words * sizeof *gathered);
    for (int reads_text = 0; reads_text < 2; reads_text++) {
        for (struct test *operand = test->operands; operand && !row_set_is_empty(unsettled, words);
             operand = operand->next) {
            if (reads_text != (operand->needles.count || operand->operands))
                continue;
            struct candidates found = start_from(selection, unsettled);
            select_rows(selection, operand, found);
            for (size_t i = 0; i < words; i++) {
                unsettled[i] &= is_and ? found.maybe[i] : ~found.sure[i];
                gathered[i] = is_and ? gathered[i] & found.sure[i] : gathered[i] | found.maybe[i];
            }
        }
    }
    for (size_t i = 0; i < words; i++) {
        uint64_t all = rows.maybe[i];
        rows.sure[i] = is_and ? gathered[i] & all : all & ~unsettled[i];
        rows.maybe[i] = is_and ? all : gathered[i];
        if (test->node->kind == FILTER_NOT) {
            rows.sure[i] = all & ~gathered[i];
            rows.maybe[i] = unsettled[i];
        }
    }
}

/* `rows` starts with the rows that matter, all in doubt. */
static void select_rows(const struct selection *selection, struct test *test,
                        struct candidates rows)
{
    struct block_reader *reader = selection->selector->reader;
    struct block_shape *shape = selection->shape;
    if (test->needles.is_absent) {
        settle(selection, rows, FILTER_FAILS);
    } else if (test->node->kind == FILTER_WORDS) {
        if (needles_find_phrase(reader, shape, &test->needles, rows.maybe))
            settle(selection, rows, FILTER_PASSES);
    } else if (shape->parts.flags & SHAPE_HAS_UNREAD_FIELDS) {
        /* Any other test may be undecided, for reasons that only the whole record shows. */
        if (test->operands)
            select_by_logic(selection, test, rows);
    } else if (is_same_for_shape(selection, test)) {
        select_by_shape(selection, test, rows);
    } else if (goes_by_stream(test)) {
        select_by_stream(selection, test, rows);
    } else if (test->operands) {
        select_by_logic(selection, test, rows);
    } else if (test->needles.count && test->node->property.kind == PROPERTY_MESSAGE) {
        needles_find_fragments(reader, shape, &test->needles, rows.maybe);
    }
}

struct candidates selector_select(struct selector *selector, struct block_shape *shape)
{
    struct selection selection = {selector, shape, row_set_words(shape)};
    uint64_t *sets = block_reader_take(selector->reader, 2 * selection.words, sizeof *sets);
    struct candidates rows = {sets, sets + selection.words};
    const uint32_t *streams =
        selector->host_streams ? block_reader_load_streams_of(selector->reader, shape) : NULL;
    for (uint32_t row = 0; streams && row < shape->records; row++)
        sets[row / 64] |= (uint64_t)selector->host_streams[streams[row]] << row % 64;
    for (size_t i = 0; !selector->host_streams && i < selection.words; i++)
        sets[i] = padded_low_bits(shape->records - i * 64);
    if (!selector->root)
        settle(&selection, rows, FILTER_PASSES);
    else if (!row_set_is_empty(sets, selection.words))
        select_rows(&selection, selector->root, rows);
    return rows;
}
