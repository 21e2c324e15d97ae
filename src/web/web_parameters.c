#include "web/web_parameters.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "base/duration.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "record/reading.h"
#include "record/time/spoken_time.h"

static const char *const names[] = {"filter", "since",   "until", "before", "sink",  "timeout",
                                    "limit",  "buckets", "top",   "id",     "reach", "token",
                                    "by",     "format",  "start", "end",    "upto",  "field",
                                    "prefix", "when",    "empty", "zone"};

struct name_check {
    struct web_request *request;
    bool passed;
};

static enum MHD_Result check_name(void *context, enum MHD_ValueKind kind, const char *name,
                                  size_t name_length, const char *value, size_t value_length)
{
    (void)kind;
    struct name_check *check = context;
    struct spelling spelling = spelling_of((struct slice){name, name_length});
    bool known = name_length == 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        known |= slice_is_keyword((struct slice){name, name_length}, names[i]);
        spelling_offer(&spelling, names[i]);
    }
    struct error error;
    if (!known) {
        error_set(&error, "unknown parameter \"%s\"", name);
        spelling_advise(&spelling, &error);
    } else if (slice_from_text(value).length != value_length) {
        error_set(&error, "%s has a NUL byte in it; take that out", name);
    } else {
        return MHD_YES;
    }
    check->passed = web_request_blame(check->request, name, 0, error.text);
    return MHD_NO;
}

bool web_parameters_are_known(struct web_request *request)
{
    struct name_check check = {request, true};
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, check_name, &check);
    return check.passed;
}

static struct slice text_of(const struct web_request *request, const char *name)
{
    return slice_trim(slice_from_text(web_request_parameter(request, name)));
}

bool web_parameters_number(struct web_request *request, const char *name, int64_t least,
                           int64_t most, int64_t *number)
{
    struct slice text = text_of(request, name);
    uint64_t value = 0;
    if (!text.length)
        return true;
    if (decimal_parse(text, (uint64_t)most, &value) && (int64_t)value >= least) {
        *number = (int64_t)value;
        return true;
    }
    struct error error;
    error_set(&error, "%s is \"%.*s\"; give a whole number from %" PRId64 " to %" PRId64, name,
              SLICE_PRINTF(slice_head(text, 40)), least, most);
    return web_request_blame(request, name, 0, error.text);
}

bool web_parameters_time(struct web_request *request, const char *name, const struct zone *zone,
                         int64_t now, int64_t *time)
{
    struct slice text = text_of(request, name);
    struct error error;
    return !text.length || spoken_time_parse(text, zone, now, time, &error) ||
           web_request_blame(request, name, 0, error.text);
}

/* zone_find alone would take a path, and keeps each name for ever, so only a few may reach it. */
static const struct zone *zone_of_word(struct slice word)
{
    struct slice rest = word;
    int32_t offset = 0;
    bool is_offset = word.length == strlen("+02:00") && reading_take_offset(&rest, &offset) &&
                     !rest.length && offset * SECOND % (15 * MINUTE) == 0;
    return is_offset || slice_equals(word, SLICE("UTC")) ? zone_find(word, &(struct error){0})
                                                         : zone_of_place(word);
}

bool web_parameters_zone(struct web_request *request, const struct zone **zone)
{
    struct slice text = text_of(request, "zone");
    if (!text.length)
        return true;
    const char *comma = memchr(text.data, ',', text.length);
    struct slice first = comma ? slice_between(text.data, comma) : text;
    *zone = zone_of_word(first);
    if (!*zone && comma)
        *zone = zone_of_word(slice_after(text, first.length + 1));
    if (*zone)
        return true;
    struct error error;
    error_set(&error, "zone is \"%.*s\"; give a name like Europe/Berlin, or an offset like +02:00",
              SLICE_PRINTF(slice_head(text, 40)));
    return web_request_blame(request, "zone", 0, error.text);
}

bool web_parameters_duration(struct web_request *request, const char *name, int64_t most,
                             int64_t *duration)
{
    struct slice text = text_of(request, name);
    struct error error;
    if (!text.length)
        return true;
    if (duration_parse(text, duration, &error)) {
        if (*duration > 0 && *duration <= most)
            return true;
        error_set(&error, "%s is out of range; give from 1ms to %s", name,
                  duration_format(most).text);
    }
    return web_request_blame(request, name, 0, error.text);
}

bool web_parameters_either(struct web_request *request, const char *name, const char *first,
                           const char *second, bool *is_second)
{
    struct slice text = text_of(request, name);
    if (!text.length)
        return true;
    *is_second = slice_is_keyword(text, second);
    if (*is_second || slice_is_keyword(text, first))
        return true;
    struct error error;
    error_set(&error, "%s is \"%.*s\"; give %s or %s", name, SLICE_PRINTF(slice_head(text, 40)),
              first, second);
    return web_request_blame(request, name, 0, error.text);
}

bool web_parameters_statement(struct web_request *request, statement_parser *parse,
                              struct statement **statement)
{
    struct error error;
    size_t column = 0;
    *statement = parse(web_request_parameter(request, "filter"), &column, &error);
    return *statement || web_request_blame(request, "filter", column, error.text);
}
