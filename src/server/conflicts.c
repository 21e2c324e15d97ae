#include "server/conflicts.h"

#include <stdlib.h>
#include <strings.h>

#include "base/files.h"
#include "base/memory.h"
#include "logfile/reserved_paths.h"
#include "record/format/path_template.h"

static bool is_within(const struct endpoint *endpoint, const char *network_text)
{
    const char *host = strcasecmp(endpoint->host, "localhost") == 0 ? "127.0.0.1" : endpoint->host;
    struct address address;
    struct network network;
    struct error ignored;
    return address_parse(slice_from_text(host), &address) &&
           network_parse(slice_from_text(network_text), &network, &ignored) &&
           network_contains(&network, &address);
}

static bool is_same_host(const struct endpoint *a, const struct endpoint *b)
{
    return strcasecmp(a->host, b->host) == 0 || is_within(a, b->host) || is_within(b, a->host);
}

static bool is_same_port(const struct endpoint *a, const struct endpoint *b)
{
    return a->port && a->port == b->port && endpoint_is_datagram(a) == endpoint_is_datagram(b);
}

/* [::] does not count as covering IPv4, since it leaves IPv4 to a listener that asks for it. */
static bool is_wildcard_over(const struct endpoint *wide, const struct endpoint *narrow)
{
    if (is_within(narrow, "0.0.0.0/0"))
        return is_within(wide, "0.0.0.0");
    return is_within(narrow, "::/0") && is_within(wide, "::");
}

static bool listeners_clash(const struct endpoint *a, const struct endpoint *b)
{
    if (a->scheme == SCHEME_UNIX && b->scheme == SCHEME_UNIX)
        return strcmp(a->host, b->host) == 0;
    return is_same_port(a, b) &&
           (is_same_host(a, b) || is_wildcard_over(a, b) || is_wildcard_over(b, a));
}

static bool is_heard_by(const struct endpoint *target, const struct endpoint *listener)
{
    bool is_loopback = is_within(target, "127.0.0.0/8") || is_within(target, "::1");
    bool is_covered = is_within(listener, "::") || is_wildcard_over(listener, target);
    return is_same_port(target, listener) &&
           (is_same_host(target, listener) || (is_loopback && is_covered));
}

struct listening {
    const struct input *input; /* NULL for none */
    const struct endpoint *endpoint;
};

/*
 * Finds the first listener for which `related` holds. If `sought` is itself a listener, only those
 * before it are tried.
 */
static struct listening
find_listener(const struct configuration *configuration, const struct endpoint *sought,
              bool (*related)(const struct endpoint *sought, const struct endpoint *listener))
{
    for (size_t i = 0; i < configuration->input_count; i++) {
        const struct input *input = &configuration->inputs[i];
        for (size_t j = 0; j < input->listen.count; j++) {
            const struct endpoint *listener = &input->listen.items[j];
            if (listener == sought)
                return (struct listening){0};
            if (related(sought, listener))
                return (struct listening){input, listener};
        }
    }
    return (struct listening){0};
}

static void find_shared_ports(const struct configuration *configuration,
                              const struct endpoint *endpoints, size_t count,
                              struct ini_place place, struct problems *problems)
{
    for (size_t i = 0; i < count; i++) {
        const struct endpoint *endpoint = &endpoints[i];
        struct listening earlier = find_listener(configuration, endpoint, listeners_clash);
        if (earlier.input)
            problems_add(problems, place,
                         "listen: %s is already taken by %s in [input %s]; remove one, or change "
                         "its address",
                         endpoint_format(endpoint).text, endpoint_format(earlier.endpoint).text,
                         earlier.input->name);
    }
}

/*
 * Sending to our own Unix socket makes no loop, since the input recognizes this process's
 * datagrams.
 */
static void find_loops(const struct configuration *configuration, const struct sink_config *sink,
                       struct problems *problems)
{
    const struct endpoint_list *to = sink->claims.receivers;
    for (size_t i = 0; to && i < to->count; i++) {
        struct listening own = find_listener(configuration, &to->items[i], is_heard_by);
        if (own.input)
            problems_add(problems, to->place,
                         "%s: %s is this server's own [input %s], so each record would go round "
                         "for ever; name another server",
                         sink->claims.receivers_key, endpoint_format(&to->items[i]).text,
                         own.input->name);
    }
}

static bool any_tests_route(const struct filter_list *filters)
{
    for (size_t i = 0; i < filters->count; i++) {
        if (filter_tests_route(filters->items[i]))
            return true;
    }
    return false;
}

/*
 * Whether the sink's filters could tell a record that has looped back from the original. Unless a
 * format has changed the record, the two differ only in how they arrived.
 */
static bool may_stop_a_second_round(const struct sink_config *sink, bool is_changed)
{
    if (is_changed)
        return sink->match.count || sink->exclude.count;
    return any_tests_route(&sink->match) || any_tests_route(&sink->exclude);
}

static bool is_guarded(const struct configuration *configuration, const struct sink_config *sink)
{
    bool is_changed = sink->claims.reformats;
    for (const struct sink_config *earlier = configuration->sinks; earlier < sink; earlier++) {
        if (earlier->final && may_stop_a_second_round(earlier, is_changed))
            return true;
    }
    return may_stop_a_second_round(sink, is_changed);
}

static struct ini_place place_of_path(const struct sink_config *sink)
{
    return section_find(sink->section, sink->claims.path_key)->place;
}

/*
 * Two sinks with the same path count as the same owner of its files, so nothing would keep them
 * apart at run time. Paths that differ only in their fields are bound to name the same file too.
 */
static void find_shared_files(const struct configuration *configuration,
                              const struct sink_config *sink, struct problems *problems)
{
    const struct path_template *path = sink->claims.path;
    for (const struct sink_config *earlier = configuration->sinks; path && earlier < sink;
         earlier++) {
        const struct path_template *other = earlier->claims.path;
        if (other && path_template_is_like(path, other) &&
            (sink->claims.rotates || earlier->claims.rotates)) {
            problems_add(problems, place_of_path(sink),
                         "%s: [sink %s] can write to the same file, and rotating a shared file "
                         "loses records; give each its own folder, or make them one sink with "
                         "\"or\" in its match",
                         sink->claims.path_key, earlier->name);
            return;
        }
    }
}

static bool is_database_of(const struct sink_config *sink, const char *path)
{
    const struct buffer *files = &sink->claims.database_files;
    for (size_t at = 0; at < files->length; at += strlen(files->data + at) + 1) {
        if (reserved_paths_are_same(path, files->data + at))
            return true;
    }
    return false;
}

static void find_lines_in_databases(const struct configuration *configuration,
                                    const struct sink_config *sink, struct problems *problems)
{
    const struct path_template *path = sink->claims.path;
    for (size_t i = 0; path && i < configuration->sink_count; i++) {
        const struct sink_config *other = &configuration->sinks[i];
        if (is_database_of(other, path_template_text(path)))
            problems_add(problems, place_of_path(sink),
                         "%s: that is the database of [sink %s]; choose another file",
                         sink->claims.path_key, other->name);
    }
}

static void find_shared_folder(const struct configuration *configuration,
                               const struct sink_config *sink, struct problems *problems)
{
    const char *folder = sink->claims.folder;
    for (const struct sink_config *earlier = configuration->sinks; folder && earlier < sink;
         earlier++) {
        if (is_database_of(earlier, folder))
            problems_add(problems, place_of_path(sink),
                         "%s: [sink %s] keeps its records there; give each its own folder, or make "
                         "them one sink with \"or\" in its match",
                         sink->claims.path_key, earlier->name);
    }
}

static void find_shared_token(const struct configuration *configuration, const struct input *input,
                              struct problems *problems)
{
    if (!input->token || !configuration->server.state_dir)
        return;
    char *path = memory_printf("%s/" WEB_TOKEN_FILE, configuration->server.state_dir);
    struct buffer page_token = {0};
    if (files_read_all(path, &page_token) &&
        slice_equals(slice_trim(buffer_slice(&page_token)), slice_from_text(input->token)))
        problems_add(problems, input->listen.place,
                     "the token of [input %s] is also the web page's, so every sender could read "
                     "the records; give the input one of its own",
                     input->name);
    buffer_free(&page_token);
    free(path);
}

struct own_output conflicts_own_output(const struct configuration *configuration)
{
    struct own_output own = {0};
    if (configuration->server.state_dir)
        own_output_add_path(&own, configuration->server.state_dir);
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_claims *claims = &configuration->sinks[i].claims;
        FOR_EACH_TEXT (path, &claims->database_files)
            own_output_add_path(&own, path);
        if (claims->path)
            own_output_add_template(&own, claims->path);
    }
    return own;
}

static void find_followed_output(const struct configuration *configuration,
                                 struct problems *problems)
{
    struct own_output own = conflicts_own_output(configuration);
    struct own_output resolved = {0};
    for (size_t i = 0; i < configuration->input_count; i++) {
        const struct file_patterns *files = &configuration->inputs[i].files;
        FOR_EACH_TEXT (pattern, &files->texts) {
            if (resolved.patterns.length == 0)
                resolved = own_output_resolve(&own);
            if (own_output_meets(&resolved, pattern))
                problems_add(problems, files->place,
                             "files: %s matches logpond's own output, so each record would go "
                             "round for ever; narrow the pattern, or move the sink or state-dir",
                             pattern);
        }
    }
    buffer_free(&resolved.patterns);
    buffer_free(&own.patterns);
}

void conflicts_find(const struct configuration *configuration, struct problems *problems)
{
    find_followed_output(configuration, problems);
    for (size_t i = 0; i < configuration->input_count; i++)
        find_shared_token(configuration, &configuration->inputs[i], problems);
    for (size_t i = 0; i < configuration->input_count; i++)
        find_shared_ports(configuration, configuration->inputs[i].listen.items,
                          configuration->inputs[i].listen.count,
                          configuration->inputs[i].listen.place, problems);
    if (configuration->web && configuration->web->place.file)
        find_shared_ports(configuration, &configuration->web->listen, 1, configuration->web->place,
                          problems);

    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        find_shared_files(configuration, sink, problems);
        find_lines_in_databases(configuration, sink, problems);
        find_shared_folder(configuration, sink, problems);
        if (!is_guarded(configuration, sink))
            find_loops(configuration, sink, problems);
    }
}
