#include "sink/runner/sink_plan.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/stamp.h"
#include "base/wire.h"

static const struct stamp stamp = {"LOGPONDP", 1};

static void put_text(struct buffer *out, const char *text)
{
    wire_put_string(out, slice_from_text(text));
}

/* Of a `final` sink only the filters matter, and its other keys may be secrets. */
static void put_step(struct buffer *out, const struct route *route, bool is_own)
{
    const struct section *section = route->config->section;
    wire_put_u64(out, is_own ? 0 : route->born);
    put_text(out, section->name);
    for (size_t i = 0; i < section->entry_count; i++) {
        const struct entry *entry = &section->entries[i];
        if (is_own || strcmp(entry->key, "match") == 0 || strcmp(entry->key, "exclude") == 0) {
            put_text(out, entry->key);
            put_text(out, entry->value);
        }
    }
    if (!is_own) {
        put_text(out, "type");
        put_text(out, "discard");
    }
    put_text(out, "");
}

static void take_step(struct wire_reader *reader, const char *base, struct plan_step *step,
                      struct problems *problems)
{
    step->born = wire_take_u64(reader);
    struct place place = {"settings", 0};
    struct section section = {
        .kind = "sink", .name = slice_to_text(wire_take_string(reader)), .place = place};
    for (struct slice key; (key = wire_take_string(reader)).length;) {
        section.entries =
            memory_resize(section.entries, section.entry_count + 1, sizeof *section.entries);
        section.entries[section.entry_count++] =
            (struct entry){slice_to_text(key), slice_to_text(wire_take_string(reader)), place};
    }
    sink_config_read(&step->config, &section, base, problems);
    step->config.section = NULL;
    step->config.base = NULL;

    for (size_t i = 0; i < section.entry_count; i++) {
        free(section.entries[i].key);
        free(section.entries[i].value);
    }
    free(section.entries);
    free(section.name);
}

/* Takes over `stored`, whose stamp and checksum are sound. */
static struct sink_plan *read_plan(struct buffer stored, struct error *error)
{
    struct sink_plan *plan = memory_zeroed(sizeof *plan);
    plan->stored = stored;
    struct wire_reader reader = {0};
    stamp_unseal(buffer_slice(&stored), &reader.rest);
    char *base = slice_to_text(wire_take_string(&reader));
    plan->zone = zone_find(wire_take_string(&reader), error);

    struct problems problems = {0};
    do {
        plan->steps = memory_resize(plan->steps, plan->step_count + 1, sizeof *plan->steps);
        plan->steps[plan->step_count] = (struct plan_step){0};
        take_step(&reader, base, &plan->steps[plan->step_count++], &problems);
    } while (reader.rest.length);
    plan->config = &plan->steps[plan->step_count - 1].config;
    plan->takes_all =
        plan->step_count == 1 && !plan->config->match.count && !plan->config->exclude.count;
    free(base);

    bool sound = plan->zone && problems.count == 0;
    if (problems.count) {
        struct buffer text = {0};
        problems_describe(&problems, &text);
        error_set(error, "%.*s", SLICE_PRINTF(slice_trim(buffer_slice(&text))));
        buffer_free(&text);
    }
    problems_free(&problems);
    if (sound)
        return plan;
    sink_plan_free(plan);
    return NULL;
}

struct sink_plan *sink_plan_make(const struct route *routes, size_t index, struct error *error)
{
    struct buffer stored = {0};
    stamp_append(&stamp, &stored);
    put_text(&stored, routes[index].config->base);
    put_text(&stored, zone_name(zone_local()));
    for (size_t i = 0; i <= index; i++) {
        if (i == index || routes[i].config->final)
            put_step(&stored, &routes[i], i == index);
    }
    stamp_seal(&stored);
    return read_plan(stored, error);
}

void sink_plan_free(struct sink_plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->step_count; i++)
        sink_config_release(&plan->steps[i].config);
    free(plan->steps);
    buffer_free(&plan->stored);
    free(plan);
}

bool sink_plan_equals(const struct sink_plan *a, const struct sink_plan *b)
{
    return a && b && slice_equals(buffer_slice(&a->stored), buffer_slice(&b->stored)) &&
           slice_equals(buffer_slice(&a->config->secrets), buffer_slice(&b->config->secrets));
}

bool sink_plan_takes(const struct sink_plan *plan, const struct record *record,
                     struct filter_scratch *scratch)
{
    if (sink_config_choose(plan->config, record, scratch) != SINK_SELECTS)
        return false;
    for (size_t i = 0; i + 1 < plan->step_count; i++) {
        if (record->position >= plan->steps[i].born &&
            sink_config_choose(&plan->steps[i].config, record, scratch) == SINK_SELECTS)
            return false;
    }
    return true;
}

static char *path_in(const char *folder, const char *name)
{
    return memory_printf("%s/%s.plan", folder, name);
}

bool sink_plan_save(const struct sink_plan *plan, const char *folder, struct error *error)
{
    char *path = path_in(folder, plan->config->name);
    bool saved = files_replace(path, buffer_slice(&plan->stored), error);
    /* The new settings may be the ones that free the disk, so the old give up their space. */
    if (!saved && (error->code == ENOSPC || error->code == EDQUOT) && unlink(path) == 0)
        saved = files_replace(path, buffer_slice(&plan->stored), error);
    free(path);
    return saved;
}

bool sink_plan_load(const char *folder, const char *name, struct sink_plan **plan,
                    struct error *error)
{
    char *path = path_in(folder, name);
    struct buffer stored = {0};
    enum stamp_check check = files_read_all(path, &stored)
                                 ? stamp_check(&stamp, buffer_slice(&stored), path, error)
                                 : STAMP_DAMAGED;
    free(path);
    struct slice body;
    struct error unusable;
    bool sound = check == STAMP_CURRENT && stamp_unseal(buffer_slice(&stored), &body);
    *plan = sound ? read_plan(stored, &unusable) : NULL;
    if (!sound)
        buffer_free(&stored);
    return check != STAMP_FUTURE;
}

void sink_plan_delete(const char *folder, const char *name)
{
    char *path = path_in(folder, name);
    unlink(path);
    free(path);
}
