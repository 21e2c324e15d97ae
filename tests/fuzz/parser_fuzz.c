/* Input: payload, encoding, zone, time of receipt and whether it was cut; then a frame. With a
 * payload from 4 on, the frame follows a line of labels. */
#include "fuzz.h"
#include "record/priority.h"
#include "record/time/calendar.h"
#include "records.h"
#include "strict_json.h"

enum { JSON_OUTPUT = 0 };

static const struct {
    const char *text;
    bool is_json;
} outputs[] = {
    [JSON_OUTPUT] = {"json", true},
    {"text", false},
    {"pretty", false},
    {"rfc5424", false},
    {"rfc3164", false},
    {"raw", false},
    {"{time} {host} {app} {pid} {msgid} {fields.a} {message}", false},
    {"[\"{host:json}\",\"{fields.a:json}\",\"{message:json}\"]", true},
};

static struct format *formats[COUNT_OF(outputs)];
static struct path_template *path;
static struct parser *veteran; /* its caches hold what earlier inputs left */

static void set_up(void)
{
    struct error error;
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        formats[i] = memory_checked(format_parse(outputs[i].text, &error));
    path = memory_checked(path_template_parse("{host}/{app}{pid}/{message}", "/logs", &error));
    veteran = parser_new();
}

static struct origin take_origin(struct slice *input, bool *is_cut)
{
    static const char *const encodings[] = {"", "", "", "CP1252", "EUC-JP", "GB18030"};
    static const char *const zones[] = {"UTC", "Europe/Berlin", "Pacific/Apia", "-11:00"};
    const int64_t times[] = {calendar_days(2026, 3, 29) * DAY + HOUR,
                             calendar_days(2028, 1, 1) * DAY - 1, 0};
    struct origin origin = {.peer = SLICE("192.0.2.7"), .input = SLICE("net")};
    size_t kind = fuzz_choose(input, PAYLOAD_ENTRY + 2);
    origin.payload = kind > PAYLOAD_ENTRY ? PAYLOAD_TEXT : (enum payload)kind;
    origin.encoding = slice_from_text(FUZZ_PICK(input, encodings));
    origin.zone = slice_from_text(FUZZ_PICK(input, zones));
    origin.received = FUZZ_PICK(input, times);
    *is_cut = fuzz_choose(input, 2);
    const char *end = input->length ? memchr(input->data, '\n', input->length) : NULL;
    if (kind >= PAYLOAD_ENTRY && end) {
        origin.labels = slice_between(input->data, end);
        *input = slice_after(*input, origin.labels.length + 1);
    }
    return origin;
}

static void check_record(const struct record *record)
{
    fuzz_require(calendar_is_in_range(record->time), "the time is in range", record->raw);
    fuzz_require(record->facility < FACILITY_COUNT && record->severity < SEVERITY_COUNT,
                 "the priority is in range", record->raw);
    for (size_t i = 0; i < record->field_count; i++) {
        for (size_t j = 0; j < i; j++)
            fuzz_require(!slice_equals(record->fields[i].key, record->fields[j].key),
                         "no two fields share a key", record->fields[i].key);
    }
    fuzz_require(record->message_field_count <= record->field_count,
                 "the message's fields are among the record's", record->raw);
    records_require_safe_path(path, record);
}

static void check_formats(const struct record *record)
{
    struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        out.length = 0;
        records_format(formats[i], record, &out);
        struct slice line = buffer_slice(&out);
        fuzz_require_line(line);
        fuzz_require(!outputs[i].is_json || strict_json_is_compact(line), "JSON is valid", line);
    }
    buffer_free(&out);
}

static struct record parse(struct parser *parser, const struct origin *origin, struct frame frame)
{
    struct record record = {0};
    parser_set_origin(parser, origin);
    parser_parse(parser, frame, &record);
    return record;
}

static void require_same(const struct record *a, const struct record *b)
{
    struct buffer first = {0};
    struct buffer second = {0};
    records_format(formats[JSON_OUTPUT], a, &first);
    records_format(formats[JSON_OUTPUT], b, &second);
    fuzz_require_same(buffer_slice(&first), buffer_slice(&second),
                      "a record does not depend on earlier frames");
    buffer_free(&first);
    buffer_free(&second);
}

void fuzz_one(struct slice input)
{
    if (!veteran)
        set_up();
    struct frame frame;
    struct origin origin = take_origin(&input, &frame.cut);
    frame.bytes = fuzz_take_piece(&input, SIZE_MAX);
    if (frame.bytes.length == 0)
        return; /* no framer makes such a frame */

    struct record record = parse(veteran, &origin, frame);
    check_record(&record);
    check_formats(&record);

    struct parser *novice = parser_new();
    struct record again = parse(novice, &origin, frame);
    require_same(&record, &again);
    parser_free(novice);
}
