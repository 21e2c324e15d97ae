#include "web/web_fields.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "query/aggregate/grouping.h"
#include "query/drill_down.h"
#include "query/field_sample.h"
#include "query/stage/stage_parser.h"
#include "record/format/json_writer.h"
#include "record/priority.h"
#include "web/web_parameters.h"
#include "web/web_query.h"

enum { DEFAULT_VALUES = 5, MOST_VALUES = 100 };

struct fields_task {
    struct web_query query;
    int64_t most_values;
    char *name; /* of the only field that is wanted, or NULL */
    char *prefix;
    struct property only;
    struct stage_runner *runner;
    struct field_sample sample;
    bool has_more;
    struct buffer word;
};

/* The search has run the stages too, but only running them here shows what they changed. */
static bool take_record(void *context, const struct record *stored, struct place place)
{
    (void)place;
    struct fields_task *task = context;
    struct record record = *stored;
    task->has_more = task->sample.is_full;
    if (!task->has_more && stage_runner_apply(task->runner, &record) == FILTER_PASSES)
        field_sample_add(&task->sample, &record, stored);
    return !task->has_more;
}

static enum filter_verdict judge_only(void *runner, struct record *record)
{
    struct record copy = *record;
    return stage_runner_apply(runner, &copy);
}

static void write_word(struct fields_task *task, const char *key)
{
    json_string(&task->query.out, key, buffer_slice(&task->word));
    task->word.length = 0;
}

static void write_field(struct fields_task *task, struct sampled_field *field)
{
    struct buffer *out = &task->query.out;
    if (!drill_append_name(&field->property, &task->word))
        return;
    json_open(out, NULL, '{');
    json_string(out, "name", field->entry.name);
    write_word(task, "word");
    json_boolean(out, "extracted", field->is_extracted);
    json_number(out, "count", field->records);
    json_boolean(out, "numeric", sampled_field_is_numeric(field));
    json_number(out, "distinct", field->values.count);
    groups_rank(&field->values, (size_t)task->most_values, grouping_compare_bytes, NULL);
    json_open(out, "values", '[');
    for (size_t i = 0; i < field->values.count && i < (size_t)task->most_values; i++) {
        const struct group *group = field->values.list[i];
        json_open(out, NULL, '{');
        json_string(out, "value", group->key);
        json_number(out, "count", group->records);
        drill_append_value(&field->property, group->key, &task->word);
        write_word(task, "word");
        drill_append_term(&field->property, group->key, &task->word);
        write_word(task, "term");
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static bool write_fields(struct web_query *query, struct error *error)
{
    struct fields_task *task = CONTAINER_OF(query, struct fields_task, query);
    struct field_sample *sample = &task->sample;
    struct search_refiner judge = query->refiner ? *query->refiner : (struct search_refiner){0};
    judge.refine = judge_only;
    struct search_visitor visitor = {take_record, task, FIELD_SAMPLE_MOST_RECORDS + 1,
                                     query->refiner ? &judge : NULL};
    bool done = search_each(query->search, &query->records, &visitor, error);
    if (!done && error->code != ETIMEDOUT)
        return false;
    struct buffer *out = &query->out;
    json_open(out, NULL, '{');
    json_number(out, "records", sample->records);
    json_boolean(out, "sample", task->has_more || !done);
    json_open(out, "fields", '[');
    field_sample_sort(sample);
    for (size_t i = 0; i < sample->count; i++)
        write_field(task, sample->fields[i]);
    json_close(out, ']');
    if (sample->lacks_fields)
        web_query_note(query, "cut",
                       SLICE("some fields are not listed, since there are too many or their names "
                             "are too long; narrow the search"));
    web_query_end_answer(query, search_gaps(query->search)->undecided);
    return true;
}

static bool run(void *context, struct web_job *job, struct error *error)
{
    struct fields_task *task = context;
    return web_query_run(&task->query, job, write_fields, error);
}

static void release(void *context)
{
    struct fields_task *task = context;
    field_sample_free(&task->sample);
    stage_runner_free(task->runner);
    buffer_free(&task->word);
    free(task->name);
    free(task->prefix);
    web_query_release(&task->query);
    free(task);
}

void web_fields_answer(struct web_request *request)
{
    static const struct web_job_type type = {
        .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};
    struct fields_task *task = memory_zeroed(sizeof *task);
    task->most_values = DEFAULT_VALUES;
    task->query.ignores_rows = true;
    if (!web_parameters_number(request, "limit", 1, MOST_VALUES, &task->most_values) ||
        !web_query_read(&task->query, request)) {
        release(task);
        return;
    }
    const char *name = web_request_parameter(request, "field");
    const char *prefix = web_request_parameter(request, "prefix");
    if (name) {
        task->name = memory_strdup(name);
        task->only = stage_parser_resolve(task->query.statement, slice_from_text(task->name));
        task->sample.only = &task->only;
    }
    task->prefix = memory_strdup(prefix ? prefix : "");
    task->sample.prefix = slice_from_text(task->prefix);
    task->runner = stage_runner_new(task->query.statement);
    web_job_start(request, &type, task);
}

static void write_words(struct buffer *out, const char *key, const char *(*word_at)(size_t index))
{
    json_open(out, key, '[');
    for (size_t i = 0; word_at(i); i++)
        json_string(out, NULL, slice_from_text(word_at(i)));
    json_close(out, ']');
}

static const char *property_word(size_t index)
{
    return index < PROPERTY_FIELD ? property_name((enum property_kind)index) : NULL;
}

static void write_names(struct buffer *out, const char *key, uint8_t count,
                        struct slice (*name_of)(uint8_t number))
{
    json_open(out, key, '[');
    for (uint8_t i = 0; i < count; i++)
        json_string(out, NULL, name_of(i));
    json_close(out, ']');
}

void web_fields_list_words(struct web_request *request)
{
    struct buffer body = {0};
    json_open(&body, NULL, '{');
    write_words(&body, "properties", property_word);
    write_words(&body, "stages", statement_stage_word);
    write_words(&body, "functions", aggregate_function_word);
    write_words(&body, "extractors", extractor_form_word);
    write_names(&body, "severities", SEVERITY_COUNT, priority_severity_name);
    write_names(&body, "facilities", FACILITY_COUNT, priority_facility_name);
    buffer_append(&body, SLICE("}\n"));
    web_request_reply(request, MHD_HTTP_OK, WEB_JSON, &body);
}
