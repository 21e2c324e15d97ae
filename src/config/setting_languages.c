/* The setting types that are small languages: filters, formats and path templates. */
#include "config/setting_types.h"

#include <stdlib.h>

#include "base/memory.h"
#include "record/filter/filter_sense.h"
#include "record/format/format.h"
#include "record/format/path_template.h"

static bool parse_filter(const struct setting_value *value, void *field, struct error *error)
{
    struct filter *filter = filter_parse(value->text, error);
    if (!filter)
        return false;
    struct filter_list *list = field;
    list->items = memory_resize(list->items, list->count + 1, sizeof(struct filter *));
    list->items[list->count++] = filter;
    return filter_sense_check(filter, error);
}

static void release_filters(void *field)
{
    struct filter_list *list = field;
    for (size_t i = 0; i < list->count; i++)
        filter_free(list->items[i]);
    free(list->items);
    *list = (struct filter_list){0};
}

static bool parse_format(const struct setting_value *value, void *field, struct error *error)
{
    struct format **format = field;
    *format = format_parse(value->text, error);
    return *format != NULL;
}

static void release_format(void *field)
{
    struct format **format = field;
    format_free(*format);
    *format = NULL;
}

static bool parse_path_template(const struct setting_value *value, void *field, struct error *error)
{
    /*
     * This call only checks the path. Its result is not used, since the base folder would then be
     * parsed as part of the template.
     */
    char *resolved = setting_resolve_path(value, value->text, error);
    if (!resolved)
        return false;
    free(resolved);
    struct path_template **path = field;
    *path = path_template_parse(value->text, value->base, error);
    return *path != NULL;
}

static void release_path_template(void *field)
{
    struct path_template **path = field;
    path_template_free(*path);
    *path = NULL;
}

const struct setting_type setting_filters = {
    .parse = parse_filter, .release = release_filters, .keeps_quotes = true};
const struct setting_type setting_format = {.parse = parse_format, .release = release_format};
const struct setting_type setting_path_template = {.parse = parse_path_template,
                                                   .release = release_path_template};
