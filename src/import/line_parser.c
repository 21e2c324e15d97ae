#include "import/line_parser.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "import/own_line.h"
#include "import/year_tracker.h"
#include "logfile/file_kind.h"
#include "record/parse/encoding.h"
#include "record/parse/json/json_record.h"
#include "record/parse/json/json_text.h"
#include "record/parse/parser.h"
#include "record/parse/plain_line.h"
#include "record/parse/syslog/header_word.h"
#include "record/parse/syslog/host_word.h"
#include "record/priority.h"
#include "record/time/loose_time.h"

#define INPUT_NAME SLICE(IMPORT_INPUT)

enum {
    DATE_LENGTH = sizeof "2026-03-04" - 1,
    TEXT_TIME_LENGTH = sizeof "2026-03-04T05:06:07.000000+01:00 " - 1
};

struct line_parser {
    const struct import_options *options;
    struct slice app;
    struct slice folder; /* the name of the one that the file is in */
    int64_t age;
    int64_t now;
    int64_t previous; /* the time of the line before */
    int64_t expected; /* or NEVER */
    bool has_headers; /* some line that it studied had a host or a tag */
    int syslog_votes; /* lines with a host and a tag, less those with only a time */
    struct timestamp_reader times;
    struct parser *parser;
    struct encoding_converter *converter;
    struct field_list fields;
    struct rule_scratch *rule_scratch; /* made when it is first needed */
    struct arena rule_memory;
    struct buffer with_priority;
};

struct line_parser *line_parser_new(const struct import_options *options, const char *path,
                                    int64_t age)
{
    struct line_parser *parser = memory_zeroed(sizeof *parser);
    *parser = (struct line_parser){
        .options = options,
        .app = options->app ? slice_from_text(options->app) : file_kind_app(path),
        .folder = file_kind_folder(path),
        .age = age,
        .now = clock_wall(),
        .previous = age,
        .expected = NEVER,
        .times = {.zone = options->zone, .received = age},
        .parser = parser_new(),
        .converter = encoding_converter_new(),
    };
    parser_leave_plain_lines(parser->parser);
    return parser;
}

void line_parser_free(struct line_parser *parser)
{
    if (!parser)
        return;
    parser_free(parser->parser);
    encoding_converter_free(parser->converter);
    field_list_free(&parser->fields);
    rule_scratch_free(parser->rule_scratch);
    arena_free(&parser->rule_memory);
    buffer_free(&parser->with_priority);
    free(parser);
}

/* Parses as if the line had been received at `times.received`, or `later` than that. */
static void parse_as_input(struct line_parser *parser, struct frame text, const struct zone *zone,
                           int64_t later, struct record *record)
{
    parser_set_origin(parser->parser, &(struct origin){.received = parser->times.received + later,
                                                       .input = INPUT_NAME,
                                                       .zone = slice_from_text(zone_name(zone))});
    parser_parse(parser->parser, text, record);
}

void line_parser_study(struct line_parser *parser, struct slice line)
{
    struct record record;
    parse_as_input(parser, (struct frame){.bytes = line}, parser->times.zone, 0, &record);
    parser->has_headers |= record.host.length || record.app.length;
    if (record.host.length && record.app.length && line.data[0] != '{')
        parser->syslog_votes++;
    else if (plain_line_take_time(&parser->times, &line, &(int64_t){0}))
        parser->syslog_votes--;
}

void line_parser_expect(struct line_parser *parser, int64_t time)
{
    parser->expected = time;
}

void line_parser_resume(struct line_parser *parser, int64_t time)
{
    parser->previous = time;
}

const struct timestamp_reader *line_parser_times(const struct line_parser *parser)
{
    return &parser->times;
}

/* The time near which a line's own is looked for. The line before is best, since it also tells the
 * two hours apart that have one name when summer time ends. */
static int64_t reference_time(const struct line_parser *parser)
{
    bool has_previous = parser->previous != parser->age;
    if (parser->expected == NEVER)
        return has_previous ? parser->previous : parser->age + YEAR_TRACKER_SLACK - HALF_A_YEAR;
    return has_previous && llabs(parser->previous - parser->expected) < 2 * DAY
               ? parser->previous
               : parser->expected - DAY;
}

/* Whether a line with no tag starts with a syslog time and host. That is assumed if most studied
 * lines were syslog. Otherwise the time must have the exact form that rsyslog and logpond write,
 * and the next word must be clearly a host, or the folder's name. */
static bool has_untagged_header(const struct line_parser *parser, struct slice line)
{
    bool is_syslog = parser->syslog_votes > 0;
    if (!is_syslog && (line.length < TEXT_TIME_LENGTH || line.data[DATE_LENGTH] != 'T'))
        return false;
    struct slice rest = line;
    struct loose_time time;
    if (!loose_time_may_start(line) || !loose_time_take(&parser->times, &rest, &time) ||
        time.style != LOOSE_TIME_SYSLOG)
        return false;
    struct slice host = header_word(HEADER_WORD_HOST, rest);
    bool is_sure = host.length &&
                   (slice_equals(host, parser->folder) ||
                    (host_word_is_evident(host) && decimal_is_digit(host.data[host.length - 1])));
    return is_syslog || (line.length - rest.length == TEXT_TIME_LENGTH && is_sure);
}

static const struct zone *zone_of_host(const struct import_options *options, struct slice host)
{
    for (size_t i = 0; i < options->senders.count; i++) {
        const struct sender_profile *sender = &options->senders.items[i];
        if (sender->zone && sender->host && slice_is_keyword(host, sender->host))
            return sender->zone;
    }
    return options->host_zone;
}

static void read_plain(struct line_parser *parser, struct record *record)
{
    const char *start = record->message.data;
    record->time = parser->previous;
    plain_line_read_from_file(&parser->times, parser->age + YEAR_TRACKER_SLACK, record);
    if (record->message.data != start && record->field_count == 0 &&
        json_may_be_object(record->message))
        json_record_parse(&parser->times, JSON_AFTER_HEADER, &parser->fields, record);
}

/* In an application's own file, a line that starts with a date is spared the search for a header.
 */
static bool is_surely_plain(const struct line_parser *parser, struct frame text)
{
    struct slice line = text.bytes;
    return !parser->has_headers && !text.cut && line.length > DATE_LENGTH &&
           line.data[DATE_LENGTH] == ' ' && decimal_span(line) == strlen("2026");
}

static void read_foreign(struct line_parser *parser, struct frame text, struct record *record)
{
    if (is_surely_plain(parser, text)) {
        *record = (struct record){.facility = FACILITY_USER,
                                  .severity = SEVERITY_NOTICE,
                                  .app = parser->app,
                                  .message = text.bytes};
        read_plain(parser, record);
        return;
    }
    const struct zone *zone = parser->times.zone;
    parse_as_input(parser, text, zone, 0, record);
    if (record->message.data == text.bytes.data && has_untagged_header(parser, text.bytes)) {
        parser->with_priority.length = 0;
        buffer_append(&parser->with_priority, SLICE("<13>"));
        buffer_append(&parser->with_priority, text.bytes);
        text.bytes = buffer_slice(&parser->with_priority);
        parse_as_input(parser, text, zone, 0, record);
    }
    if (record->host.length && zone_of_host(parser->options, record->host) != zone) {
        zone = zone_of_host(parser->options, record->host);
        parse_as_input(parser, text, zone, 0, record);
    }
    /* A time equal to that of receipt may be the line's own or only the default. To tell which,
     * parse again with a later receipt, which moves only the default. That is needless if the
     * time equals the previous line's, since a line with no time gets that too. */
    bool is_whole = record->message.data == text.bytes.data;
    if (record->time == record->received && record->time != parser->previous)
        parse_as_input(parser, text, zone, 1, record);
    if (record->time == record->received && is_whole && record->message_field_count == 0)
        read_plain(parser, record);
    else if (record->time == record->received)
        record->time = parser->previous;
    if (record->app.length == 0 && (parser->options->app || record->host.length == 0))
        record->app = parser->app;
}

static void take_own_fields(struct line_parser *parser, struct record *record)
{
    if (parser->fields.count == 0)
        return;
    field_list_number_repeats(&parser->fields);
    record->fields = parser->fields.fields;
    record->field_count = parser->fields.count;
}

static void apply_rules(struct line_parser *parser, struct frame text, struct record *record)
{
    const struct import_options *options = parser->options;
    if (!parser->rule_scratch)
        parser->rule_scratch = rule_scratch_new();
    arena_clear(&parser->rule_memory);
    record->raw = text.bytes;
    record->carrier_size = 0;
    rule_list_apply(&options->rules, record,
                    record->host.length ? zone_of_host(options, record->host) : options->zone,
                    parser->rule_scratch, &parser->rule_memory);
    record->received = MIN(record->time, parser->now);
}

void line_parser_parse(struct line_parser *parser, struct frame text, struct record *record)
{
    const struct import_options *options = parser->options;
    parser->times.received = reference_time(parser);
    field_list_clear(&parser->fields);
    if (text.bytes.data[0] == '{' &&
        own_line_read_json(text.bytes, &parser->times, &parser->fields, record)) {
        take_own_fields(parser, record);
        parser->previous = record->time;
        return;
    }
    parser->fields.count = 0;
    text.cut |= text.bytes.length > options->max_record;
    text.bytes = slice_head(text.bytes, options->max_record);
    if (options->encoding)
        text.bytes =
            encoding_convert(parser->converter, slice_from_text(options->encoding), text.bytes);
    if (!own_line_read_pretty(text.bytes, &parser->times, record))
        read_foreign(parser, text, record);
    else if (text.cut)
        field_list_add(&parser->fields, (struct field){FIELD_TRUNCATED, SLICE("true"), FIELD_JSON});
    else
        json_record_add_fields(&parser->fields, record);
    take_own_fields(parser, record);
    if (record->host.length == 0)
        record->host = slice_from_text(options->host);
    record->input = INPUT_NAME;
    parser->previous = record->time;
    /* A time in the future would keep the record from ever growing old. */
    record->received = MIN(record->time, parser->now);
    if (options->rules.count)
        apply_rules(parser, text, record);
}
