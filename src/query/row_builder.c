#include "query/row_builder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "query/stage/group_key.h"
#include "query/stage/stage_advice.h"
#include "query/units.h"

enum { LONGEST_SAMPLE = 40 };

/* What one function could not use. */
struct misses {
    uint64_t absent;
    uint64_t not_numbers;
    bool has_durations;   /* among those */
    struct buffer sample; /* the first of those in the order of their bytes */
};

struct losses {
    uint64_t counted;
    uint64_t undecided;
    bool has_doubtful_fields; /* repeated or unread; filters and groups differ on those */
    struct misses misses[TABLE_MOST_COLUMNS];
};

struct worker {
    struct worker *next;
    struct grouping *grouping;
    struct stage_runner *runner; /* or NULL */
    struct key_maker keys;
    struct groups groups;
    struct groups discarded; /* one scratch group, so that ungrouped records still count misses */
    struct losses losses;
};

struct row_builder {
    const struct statement *statement;
    const struct answer_scope *scope;
    struct grouping grouping;
    struct worker *workers;
    struct losses losses; /* of the last pass */
};

struct row_builder *row_builder_new(const struct statement *statement,
                                    const struct answer_scope *scope, struct query *query,
                                    struct error *error)
{
    const struct row_stage *stage = statement->rows;
    struct row_pass pass = {*query, stage->shape, scope->most_bytes, 0};
    pass.query.order = QUERY_ANY_ORDER;
    statement_ask(statement, &pass.query);
    if (stage->stage.type->prepare && !stage->stage.type->prepare(stage, scope, &pass, error))
        return NULL;
    *query = pass.query;
    struct row_builder *builder = memory_zeroed(sizeof *builder);
    builder->statement = statement;
    builder->scope = scope;
    grouping_init(&builder->grouping, &pass.shape, pass.most_bytes, pass.most_wanted);
    return builder;
}

static void clear_losses(struct losses *losses)
{
    for (size_t i = 0; i < COUNT_OF(losses->misses); i++)
        buffer_free(&losses->misses[i].sample);
    *losses = (struct losses){0};
}

static void free_workers(struct row_builder *builder)
{
    for (struct worker *worker; (worker = builder->workers);) {
        builder->workers = worker->next;
        stage_runner_free(worker->runner);
        buffer_free(&worker->keys.key);
        groups_free(&worker->groups);
        groups_free(&worker->discarded);
        clear_losses(&worker->losses);
        free(worker);
    }
}

void row_builder_free(struct row_builder *builder)
{
    free_workers(builder);
    grouping_free(&builder->grouping);
    clear_losses(&builder->losses);
    free(builder);
}

void *row_builder_add_worker(void *context)
{
    struct row_builder *builder = context;
    const struct statement *statement = builder->statement;
    struct worker *worker = memory_zeroed(sizeof *worker);
    worker->next = builder->workers;
    worker->grouping = &builder->grouping;
    worker->runner = statement_has_record_stages(statement) ? stage_runner_new(statement) : NULL;
    worker->keys = (struct key_maker){.stage = statement->rows, .scope = builder->scope};
    worker->groups.shape = worker->discarded.shape = &builder->grouping.shape;
    return builder->workers = worker;
}

static void add_non_numbers(struct misses *misses, struct slice sample, uint64_t count)
{
    sample = slice_head(sample, LONGEST_SAMPLE);
    if (count &&
        (!misses->not_numbers || slice_compare(sample, buffer_slice(&misses->sample)) < 0)) {
        misses->sample.length = 0;
        buffer_append(&misses->sample, sample);
    }
    misses->not_numbers += count;
}

static bool has_doubtful_fields(const struct record *record)
{
    bool has_repeat = false;
    for (size_t i = 0; i < record->field_count; i++) {
        struct slice key = record->fields[i].key;
        has_repeat |= key.length && key.data[key.length - 1] == ']';
    }
    return has_repeat || record->has_unread_fields;
}

static void add_to_group(struct worker *worker, const struct record *record, uint64_t count)
{
    struct groups *groups = &worker->groups;
    const struct row_stage *stage = worker->keys.stage;
    worker->losses.counted += count;
    if (worker->keys.scope->keeps_origins)
        worker->losses.has_doubtful_fields |= has_doubtful_fields(record);
    struct group *group = groups->count && stage->has_one_group ? groups->list[0] : NULL;
    if (group)
        group->records += count;
    else
        group = grouping_add(worker->grouping, groups,
                             stage->stage.type->key_of(&worker->keys, record), count);
    if (!group) {
        groups = &worker->discarded;
        group = groups->count ? groups->list[0] : groups_get(groups, SLICE(""));
    }
    for (size_t i = 0; i < groups->shape->count; i++) {
        const struct aggregate *aggregate = &groups->shape->aggregates[i];
        void *state = group_state(groups->shape, group, i);
        size_t bytes = aggregate_bytes(aggregate, state);
        enum aggregate_reading reading = aggregate_add(aggregate, state, record, count);
        groups->bytes += aggregate_bytes(aggregate, state) - bytes;
        struct misses *misses = &worker->losses.misses[i];
        if (reading == AGGREGATE_ABSENT)
            misses->absent += count;
        else if (reading != AGGREGATE_TAKEN)
            add_non_numbers(misses, property_text(&aggregate->property, record), count);
        misses->has_durations |= reading == AGGREGATE_DURATION;
    }
    if (grouping_is_due(worker->grouping, &worker->groups))
        grouping_collect(worker->grouping, &worker->groups);
}

void row_builder_add(void *state, const struct record *record, uint64_t count)
{
    struct worker *worker = state;
    if (!worker->runner) {
        add_to_group(worker, record, count);
        return;
    }
    struct record changed = *record;
    enum filter_verdict verdict = stage_runner_apply(worker->runner, &changed);
    if (verdict == FILTER_PASSES)
        add_to_group(worker, &changed, count);
    else if (verdict == FILTER_UNDECIDED)
        worker->losses.undecided += count;
}

/* If a function found durations but no plain number, restarts the grouping with durations allowed,
 * and returns true. Durations mixed with plain numbers stay left out, since the unit of those
 * numbers is unknown. */
static bool turn_to_durations(struct row_builder *builder)
{
    struct grouping *grouping = &builder->grouping;
    struct row_pass pass = {.shape = grouping->shape, .most_bytes = grouping->most_bytes};
    bool turns = false;
    for (size_t i = 0; i < pass.shape.count && !grouping->is_second_pass; i++) {
        const struct misses *misses = &builder->losses.misses[i];
        if (misses->has_durations &&
            misses->absent + misses->not_numbers == builder->losses.counted)
            turns = pass.shape.aggregates[i].takes_durations = true;
    }
    if (turns) {
        grouping_free(grouping);
        grouping_init(grouping, &pass.shape, pass.most_bytes, 0);
    }
    return turns;
}

bool row_builder_end_pass(struct row_builder *builder)
{
    struct losses *all = &builder->losses;
    clear_losses(all);
    for (struct worker *worker = builder->workers; worker; worker = worker->next) {
        grouping_collect(&builder->grouping, &worker->groups);
        all->counted += worker->losses.counted;
        all->has_doubtful_fields |= worker->losses.has_doubtful_fields;
        all->undecided += worker->losses.undecided;
        for (size_t i = 0; i < builder->grouping.shape.count; i++) {
            const struct misses *own = &worker->losses.misses[i];
            all->misses[i].absent += own->absent;
            all->misses[i].has_durations |= own->has_durations;
            add_non_numbers(&all->misses[i], buffer_slice(&own->sample), own->not_numbers);
        }
    }
    free_workers(builder);
    return turn_to_durations(builder) || grouping_end_pass(&builder->grouping);
}

/* The parser accepts any name as a field, so a misspelt one shows only when no record has it. */
static void note_unknown(const struct property *property, struct table *table)
{
    if (property->kind != PROPERTY_FIELD)
        return;
    struct error advice;
    stage_advice_for_absent_field(property->key, &advice);
    table_add_note(table, NOTE_REMARK, "%s", advice.text);
}

static void note_unknown_groups(const struct row_builder *builder, struct table *table)
{
    const struct row_stage *stage = builder->statement->rows;
    for (size_t i = 0; i < stage->by_count; i++) {
        size_t column = i + (stage->every.length != 0);
        size_t row = 0;
        while (row < table->row_count && table_row(table, row)[column].type == CELL_ABSENT)
            row++;
        /* The rows of `top` need not be all the groups. */
        if (row == table->row_count && row + 1 >= builder->grouping.groups.count)
            note_unknown(&stage->by[i], table);
    }
}

static void note_misses(const struct row_builder *builder, struct table *table)
{
    const struct row_stage *stage = builder->statement->rows;
    for (size_t i = 0; i < stage->shape.count; i++) {
        const struct misses *misses = &builder->losses.misses[i];
        if (misses->absent == builder->losses.counted)
            note_unknown(&stage->shape.aggregates[i].property, table);
        if (builder->grouping.shape.aggregates[i].takes_durations)
            table_add_note(table, NOTE_UNIT, "%.*s is in milliseconds",
                           SLICE_PRINTF(stage->columns[stage->first_result + i].name));
        if (misses->not_numbers)
            table_add_note(table, NOTE_LEFT_OUT,
                           "%.*s leaves out %" PRIu64 " %s, such as \"%.*s\"; extract the number "
                           "alone, as in \"took={took}ms\"",
                           SLICE_PRINTF(stage->columns[stage->first_result + i].name),
                           misses->not_numbers,
                           misses->not_numbers == 1 ? "value that is not a number"
                                                    : "values that are not numbers",
                           SLICE_PRINTF(misses->sample));
    }
}

/* Cuts the table to `most_rows`. With intervals, the newest rows are kept. */
static void apply_limit(const struct row_builder *builder, struct table *table)
{
    size_t most = builder->scope->most_rows;
    if (!most || table->row_count <= most)
        return;
    table->rows_past_limit = table->row_count - most;
    table->row_count = most;
    if (builder->statement->rows->every.length)
        memmove(table->cells, table_row(table, table->rows_past_limit),
                most * table->column_count * sizeof *table->cells);
}

/* Whether two groups have hosts that differ only in case, which a filter ignores. */
static bool has_twin_hosts(const struct row_builder *builder, size_t by)
{
    const struct row_stage *stage = builder->statement->rows;
    const struct groups *groups = &builder->grouping.groups;
    struct groups spelt = {.shape = &(struct group_shape){.count = 0}};
    struct groups folded = {.shape = spelt.shape};
    struct arena memory = {0};
    for (size_t i = 0; i < groups->count && spelt.count == folded.count; i++) {
        struct cell cells[TABLE_MOST_COLUMNS];
        struct slice key = groups->list[i]->key;
        arena_clear(&memory);
        group_key_to_cells(stage, slice_after(key, stage->every.length ? sizeof(int64_t) : 0),
                           cells, &memory);
        struct slice host = cells[by].text;
        groups_get(&spelt, host);
        char *lower = arena_take(&memory, host.length);
        for (size_t j = 0; j < host.length; j++)
            lower[j] = (char)(host.data[j] >= 'A' && host.data[j] <= 'Z' ? host.data[j] | 0x20
                                                                         : host.data[j]);
        groups_get(&folded, (struct slice){lower, host.length});
    }
    bool has_twins = spelt.count != folded.count;
    groups_free(&spelt);
    groups_free(&folded);
    arena_free(&memory);
    return has_twins;
}

static void find_ambiguities(const struct row_builder *builder, struct table *table)
{
    const struct row_stage *stage = builder->statement->rows;
    for (size_t i = 0; i < stage->by_count; i++)
        table->is_ambiguous[i] =
            stage->by[i].kind == PROPERTY_HOST
                ? has_twin_hosts(builder, i)
                : stage->by[i].kind == PROPERTY_FIELD && builder->losses.has_doubtful_fields;
}

void row_builder_finish(struct row_builder *builder, struct table *table)
{
    const struct row_stage *stage = builder->statement->rows;
    table->columns = stage->columns;
    table->column_count = stage->column_count;
    stage->stage.type->fill(stage, builder->scope, &builder->grouping, table);
    units_find(builder->statement, &builder->grouping.shape, table);
    if (builder->scope->keeps_origins)
        find_ambiguities(builder, table);
    if (builder->losses.counted) {
        note_unknown_groups(builder, table);
        note_misses(builder, table);
    }
    uint64_t undecided = builder->losses.undecided;
    if (undecided)
        table_add_note(table, NOTE_LEFT_OUT,
                       "left out %" PRIu64 " record%s on which a stage cannot decide: a ~ pattern "
                       "gave up, or a field may be in a part that could not be read",
                       undecided, spelling_plural(undecided));
    undecided = 0;
    for (const struct stage *where = stage->stage.next; where; where = where->next)
        undecided += where_filter_rows(where, table);
    if (undecided)
        table_add_note(table, NOTE_LEFT_OUT,
                       "left out %" PRIu64 " row%s on which a ~ pattern gave up; simplify it",
                       undecided, spelling_plural(undecided));
    apply_limit(builder, table);
}
