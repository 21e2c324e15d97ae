/* where: keeps the records, or the rows, that pass a filter. */
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "query/stage/stage_advice.h"
#include "query/stage/stage_parser.h"
#include "record/filter/filter_tree.h"
#include "record/priority.h"

enum { MOST_WATCHED = 16 };

/* Notes which tested fields the records had, until one record passes, so that where_explain can say
 * why none did. All threads share it. */
struct sightings {
    atomic_bool has_failed_one;
    atomic_bool has_passed_one;
    size_t count;
    struct sighting {
        const struct filter_node *test;
        atomic_bool has_value;
        atomic_bool has_number;
    } of_tests[MOST_WATCHED];
};

struct where {
    struct stage stage;
    struct filter *filter;
    struct sightings *sightings;
};

static struct filter *filter_of(const struct stage *stage)
{
    return ((const struct where *)stage)->filter;
}

static bool resolve_field(const void *statement, struct slice name, struct property *property,
                          struct error *error)
{
    *property = stage_parser_resolve(statement, name);
    /* A name in quotes ends before its closing quote, and may hold anything. */
    bool is_quoted = name.data[name.length] == '"' || name.data[name.length] == '\'';
    return is_quoted || name.data[name.length - 1] != ')' ||
           error_set(error, "%.*s is a function; test it after the stats that works it out",
                     SLICE_PRINTF(name));
}

static struct slice without_prefix(struct slice name)
{
    struct slice prefix = SLICE("fields.");
    return slice_starts_with(name, prefix) ? slice_after(name, prefix.length) : name;
}

static bool is_other_spelling(struct slice a, struct slice b)
{
    a = without_prefix(a);
    b = without_prefix(b);
    return a.length == b.length && strncasecmp(a.data, b.data, a.length) == 0;
}

static bool resolve_column(const void *rows, struct slice name, struct property *property,
                           struct error *error)
{
    const struct row_stage *stage = rows;
    const struct column *found = NULL;
    for (size_t i = 0; i < stage->column_count; i++) {
        const struct column *column = &stage->columns[i];
        if (slice_equals(column->name, name) || (!found && is_other_spelling(column->name, name)))
            found = column;
    }
    if (found) {
        *property = found->property;
        return true;
    }
    struct buffer names = {0};
    for (size_t i = 0; i < stage->column_count; i++)
        buffer_printf(&names, "%s%.*s", i ? ", " : "", SLICE_PRINTF(stage->columns[i].name));
    error_set(error,
              "the rows have no column \"%.*s\"; use one of: %s, or put this where before %s",
              SLICE_PRINTF(slice_head(name, 200)), buffer_text(&names), stage->stage.type->word);
    buffer_free(&names);
    return false;
}

static bool tests_one_field(const struct filter_node *node)
{
    return node->property.kind == PROPERTY_FIELD &&
           !slice_equals(filter_node_text(node), SLICE("*"));
}

static void watch(struct sightings *sightings, const struct filter_node *node)
{
    for (; node; node = node->next) {
        if (node->operands)
            watch(sightings, node->operands);
        else if (tests_one_field(node) && sightings->count < MOST_WATCHED)
            sightings->of_tests[sightings->count++].test = node;
    }
}

static bool parse(struct stage *stage, struct stage_parser *parser)
{
    const struct statement *statement = parser->statement;
    if (parser->token.kind == TOKEN_END)
        return stage_parser_unexpected(parser, "a filter, such as status >= 500");
    struct filter_names names = statement->rows
                                    ? (struct filter_names){resolve_column, statement->rows}
                                    : (struct filter_names){resolve_field, statement};
    size_t offset = 0;
    struct where *where = (struct where *)stage;
    where->filter = filter_parse_piece(parser->rest, &names, &offset, parser->error);
    parser->mistake = parser->rest + offset;
    where->sightings = memory_zeroed(sizeof *where->sightings);
    if (where->filter && !statement->rows)
        watch(where->sightings, where->filter->root);
    return where->filter != NULL;
}

static void release(struct stage *stage)
{
    filter_free(filter_of(stage));
    free(((struct where *)stage)->sightings);
}

struct filter *where_take_filter(struct stage *stage)
{
    struct filter *filter = filter_of(stage);
    ((struct where *)stage)->filter = NULL;
    return filter;
}

/* A test may read more than it names: words are found in any field, * passes an object by its
 * members, and several parts tell whether a record was read in full. */
static void list_needs_of_tests(const struct filter_node *node, struct stage_needs *needs)
{
    for (; node; node = node->next) {
        if (node->operands) {
            list_needs_of_tests(node->operands, needs);
        } else if (tests_one_field(node)) {
            stage_needs_add(needs, &node->property);
            stage_needs_add(needs, &(struct property){PROPERTY_FIELD, FIELD_TRUNCATED});
            needs->fields |= QUERY_FIELD(PROPERTY_MESSAGE);
        } else {
            needs->fields |= QUERY_FIELD(PROPERTY_FIELD + 1) - 1;
            needs->has_all_keys = true;
        }
    }
}

static void list_needs(const struct stage *stage, struct stage_needs *needs)
{
    list_needs_of_tests(filter_of(stage)->root, needs);
}

/* A flag is written only once, so that the threads can all keep it in their caches. */
static void raise_flag(atomic_bool *flag)
{
    if (!*flag)
        *flag = true;
}

static void note_failure(struct sightings *sightings, const struct record *record)
{
    raise_flag(&sightings->has_failed_one);
    for (size_t i = 0; i < sightings->count; i++) {
        struct sighting *seen = &sightings->of_tests[i];
        if (seen->test->kind == FILTER_NUMBER ? seen->has_number : seen->has_value)
            continue;
        struct slice value = property_text(&seen->test->property, record);
        if (value.length)
            raise_flag(&seen->has_value);
        if (value.length && number_parse(value, &(struct number){0}))
            raise_flag(&seen->has_number);
    }
}

bool where_explain(const struct stage *stage, struct error *note)
{
    if (stage->type != &where_stage)
        return false;
    const struct sightings *sightings = ((const struct where *)stage)->sightings;
    if (sightings->has_passed_one || !sightings->has_failed_one)
        return false;
    for (size_t i = 0; i < sightings->count; i++) {
        const struct sighting *seen = &sightings->of_tests[i];
        struct slice key = seen->test->property.key;
        if (!seen->has_value)
            stage_advice_for_absent_field(key, note);
        else if (seen->test->kind == FILTER_NUMBER && !seen->has_number)
            error_set(note,
                      "fields.%.*s is never a number, so where cannot compare it; extract the "
                      "number alone, as in \"took={took}ms\"",
                      SLICE_PRINTF(slice_head(key, 200)));
        else
            continue;
        return true;
    }
    return false;
}

static enum filter_verdict apply(const struct stage *stage, struct record *record,
                                 struct stage_scratch *scratch)
{
    if (!scratch->filter)
        scratch->filter = filter_scratch_new();
    enum filter_verdict verdict = filter_judge(filter_of(stage), record, scratch->filter);
    struct sightings *sightings = ((const struct where *)stage)->sightings;
    if (verdict == FILTER_PASSES)
        raise_flag(&sightings->has_passed_one);
    else if (!sightings->has_passed_one)
        note_failure(sightings, record);
    return verdict;
}

static void set_property(enum property_kind kind, const struct cell *cell, struct record *record)
{
    struct slice *const texts[PROPERTY_FIELD + 1] = {
        [PROPERTY_PEER] = &record->peer,      [PROPERTY_INPUT] = &record->input,
        [PROPERTY_HOST] = &record->host,      [PROPERTY_APP] = &record->app,
        [PROPERTY_PID] = &record->pid,        [PROPERTY_MSGID] = &record->msgid,
        [PROPERTY_MESSAGE] = &record->message};
    struct error ignored;
    if (texts[kind])
        *texts[kind] = cell->text;
    else if (kind == PROPERTY_SEVERITY)
        priority_parse_severity(cell->text, &record->severity, &ignored);
    else if (kind == PROPERTY_FACILITY)
        priority_parse_facility(cell->text, &record->facility, &ignored);
    else if (kind != PROPERTY_FIELD)
        *(kind == PROPERTY_TIME ? &record->time : &record->received) = cell->time;
}

/* A row is judged as a record that has its values, so each column keeps the rules of its field. */
size_t where_filter_rows(const struct stage *stage, struct table *table)
{
    struct stage_scratch scratch = {0};
    struct field fields[TABLE_MOST_COLUMNS];
    size_t kept = 0;
    size_t undecided = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const struct cell *cells = table_row(table, row);
        struct record record = {.fields = fields, .field_count = table->column_count};
        for (size_t i = 0; i < table->column_count; i++) {
            fields[i] = (struct field){table->columns[i].name, cells[i].text, FIELD_TEXT};
            set_property(table->columns[i].property.kind, &cells[i], &record);
        }
        enum filter_verdict verdict = apply(stage, &record, &scratch);
        undecided += verdict == FILTER_UNDECIDED;
        if (verdict == FILTER_PASSES)
            memmove(table_row(table, kept++), cells, table->column_count * sizeof *cells);
    }
    table->row_count = kept;
    stage_scratch_free(&scratch);
    return undecided;
}

const struct stage_type where_stage = {
    .word = "where",
    .size = sizeof(struct where),
    .parse = parse,
    .release = release,
    .list_needs = list_needs,
    .apply = apply,
};
