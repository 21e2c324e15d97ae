/* Words, paths and addresses. Numbers are in setting_numbers.c, and the small languages in
 * setting_languages.c. */
#include "config/setting_types.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "config/ini_line.h"
#include "record/parse/encoding.h"

static bool parse_text(const struct setting_value *value, void *field, struct error *error)
{
    uint64_t longest = value->setting->max;
    if (longest && strlen(value->text) > longest)
        return error_set(error, "the value is too long; use at most %" PRIu64 " bytes", longest);
    *(char **)field = memory_strdup(value->text);
    return true;
}

static bool parse_encoding(const struct setting_value *value, void *field, struct error *error)
{
    return encoding_check(value->text, error) && parse_text(value, field, error);
}

static bool parse_zone(const struct setting_value *value, void *field, struct error *error)
{
    const struct zone **zone = field;
    *zone = zone_find(slice_from_text(value->text), error);
    return *zone != NULL;
}

static bool parse_path(const struct setting_value *value, void *field, struct error *error)
{
    char **path = field;
    *path = setting_resolve_path(value, value->text, error);
    return *path != NULL;
}

static void release_text(void *field)
{
    char **text = field;
    free(*text);
    *text = NULL;
}

static bool parse_boolean(const struct setting_value *value, void *field, struct error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (slice_is_keyword(slice_from_text(value->text), words[i])) {
            *(bool *)field = i % 2 == 1;
            return true;
        }
    }
    return error_set(error, "\"%.64s\" is neither yes nor no; write one of them", value->text);
}

static bool parse_choice(const struct setting_value *value, void *field, struct error *error)
{
    char *word = memory_strdup(value->text);
    for (char *at = strchr(word, '_'); at; at = strchr(at, '_'))
        *at = '-';
    struct spelling spelling = spelling_of(slice_from_text(value->text));
    const char *const *choices = value->setting->choices;
    unsigned index = 0;
    for (; choices[index] && !slice_is_keyword(slice_from_text(word), choices[index]); index++)
        spelling_offer(&spelling, choices[index]);
    free(word);
    if (!choices[index]) {
        error_set(error, "unknown value \"%.64s\"", value->text);
        return spelling_advise(&spelling, error);
    }
    *(unsigned *)field = index;
    return true;
}

static bool find_group(const char *name, gid_t *id)
{
    struct group entry;
    struct group *found = NULL;
    char *strings = NULL;
    int status = ERANGE;
    for (size_t size = 4 * KIB; status == ERANGE; size *= 2) {
        strings = memory_resize(strings, size, 1);
        status = getgrnam_r(name, &entry, strings, size, &found);
    }
    free(strings);
    if (found)
        *id = entry.gr_gid;
    return found != NULL;
}

static bool parse_group_id(const struct setting_value *value, void *field, struct error *error)
{
    gid_t *id = field;
    uint64_t number = 0;
    if (strcmp(value->text, "-") == 0)
        *id = SETTING_NO_GROUP;
    else if (decimal_parse(slice_from_text(value->text), SETTING_NO_GROUP - 1, &number))
        *id = (gid_t)number;
    else if (!find_group(value->text, id))
        return error_set(error, "there is no group \"%.64s\"; use one that `getent group` lists",
                         value->text);
    return true;
}

static bool resolve_socket_path(const struct setting_value *value, struct endpoint *endpoint,
                                struct error *error)
{
    char *path = setting_resolve_path(value, endpoint->host, error);
    if (!path)
        return false;
    char *url = memory_printf("unix://%s", path);
    bool fits = endpoint_parse(slice_from_text(url), SCHEME_BIT(SCHEME_UNIX), endpoint, error);
    free(url);
    free(path);
    return fits;
}

static bool read_endpoint(const struct setting_value *value, const char *url,
                          struct endpoint *endpoint, struct error *error)
{
    if (!endpoint_parse(slice_from_text(url), value->setting->schemes, endpoint, error))
        return false;
    if (endpoint->scheme == SCHEME_UNIX)
        return resolve_socket_path(value, endpoint, error);
    if (endpoint->port < value->setting->min)
        return error_set(error, "port %u cannot be reached; name the port that the receiver uses",
                         endpoint->port);
    return true;
}

/* The next item of a list, which may be quoted, for the caller to free. NULL at the end. */
static char *next_url(struct slice *list)
{
    const char *end = list->data + list->length;
    struct slice item = slice_next_item(list);
    size_t quotation = ini_line_quotation(slice_between(item.data, end));
    if (quotation) {
        item.length = quotation;
        *list = slice_between(item.data + quotation, end);
    }
    return item.length ? ini_line_unquote(item) : NULL;
}

static bool parse_endpoints(const struct setting_value *value, void *field, struct error *error)
{
    struct endpoint_list *list = field;
    list->place = value->place;
    struct slice rest = slice_from_text(value->text);
    for (char *url = next_url(&rest); url; url = next_url(&rest)) {
        struct endpoint endpoint;
        bool parsed = read_endpoint(value, url, &endpoint, error);
        free(url);
        if (!parsed)
            return false;
        list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
        list->items[list->count++] = endpoint;
    }
    return list->count > 0 ||
           error_set(error, "there is no address; write one like tcp://127.0.0.1:10000");
}

static void release_endpoints(void *field)
{
    struct endpoint_list *list = field;
    free(list->items);
    *list = (struct endpoint_list){0};
}

static bool parse_networks(const struct setting_value *value, void *field, struct error *error)
{
    struct network_list *list = field;
    struct slice rest = slice_from_text(value->text);
    for (struct slice item; (item = slice_next_item(&rest)).length;) {
        list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
        if (!network_parse(item, &list->items[list->count++], error))
            return false;
    }
    return list->count > 0 || error_set(error, "there is no address; write one like 192.0.2.0/24");
}

static void release_networks(void *field)
{
    struct network_list *list = field;
    free(list->items);
    *list = (struct network_list){0};
}

const struct setting_type setting_networks = {.parse = parse_networks, .release = release_networks};
const struct setting_type setting_zone = {.parse = parse_zone};
const struct setting_type setting_encoding = {.parse = parse_encoding, .release = release_text};
const struct setting_type setting_text = {
    .parse = parse_text, .release = release_text, .is_discreet = true};
const struct setting_type setting_path = {.parse = parse_path, .release = release_text};
const struct setting_type setting_boolean = {.parse = parse_boolean};
const struct setting_type setting_choice = {.parse = parse_choice};
const struct setting_type setting_group_id = {.parse = parse_group_id};
const struct setting_type setting_endpoints = {.parse = parse_endpoints,
                                               .release = release_endpoints};
