#include "input/http/bulk_probes.h"

#include "base/memory.h"
#include "record/format/json_writer.h"
#include "record/reading.h"

/*
 * Each answer serves a path and the paths below it. The answers claim that whatever a client would
 * set up exists already.
 */
static const struct {
    const char *path;
    const char *answer;
} answers[] = {
    {"/_license", "{\"license\":{\"uid\":\"logpond\",\"type\":\"basic\",\"mode\":\"basic\","
                  "\"status\":\"active\",\"expiry_date_in_millis\":4000000000000}}"},
    {"/_xpack", "{\"features\":{\"ilm\":{\"available\":true,\"enabled\":true}}}"},
    {"/_cluster/health", "{\"cluster_name\":\"logpond\",\"status\":\"green\",\"timed_out\":false}"},
    {"/_cat/health", "[{\"cluster\":\"logpond\",\"status\":\"green\"}]"},
    {"/_cat/templates", "[]"},
    {"/_nodes", "{\"nodes\":{}}"},
    {"/_alias", "{}"},
    {"/_component_template", "{}"},
    {"/_data_stream", "{}"},
    {"/_ilm", "{}"},
    {"/_index_template", "{}"},
    {"/_ingest", "{}"},
    {"/_logstash", "{}"},
    {"/_template", "{}"},
};

static void describe_server(const char *version, struct buffer *out)
{
    json_open(out, NULL, '{');
    json_string(out, "name", SLICE("logpond"));
    json_string(out, "cluster_name", SLICE("logpond"));
    json_string(out, "cluster_uuid", SLICE("logpond"));
    json_open(out, "version", '{');
    json_string(out, "number", slice_from_text(version ? version : PUSH_ELASTICSEARCH_VERSION));
    json_string(out, "build_flavor", SLICE("default"));
    json_close(out, '}');
    json_close(out, '}');
}

static const char *find_answer(struct slice path)
{
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        struct slice rest = path;
        if (reading_take_text(&rest, slice_from_text(answers[i].path)) &&
            (rest.length == 0 || rest.data[0] == '/'))
            return answers[i].answer;
    }
    return NULL;
}

bool bulk_probes_answer(const struct push_probe *probe, struct push_reply *reply)
{
    struct slice method = probe->method;
    bool asks = slice_equals(method, SLICE("GET")) || slice_equals(method, SLICE("HEAD"));
    bool sets = slice_equals(method, SLICE("PUT")) || slice_equals(method, SLICE("POST"));
    const char *answer = find_answer(probe->path);
    if (asks && slice_equals(probe->path, SLICE("/")))
        describe_server(probe->elasticsearch_version, &reply->body);
    else if (answer && (asks || sets))
        buffer_append(&reply->body, slice_from_text(asks ? answer : "{\"acknowledged\":true}"));
    else
        return false;
    reply->status = 200;
    reply->media_type = "application/json";
    return true;
}
