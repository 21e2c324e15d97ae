#include "sink/runner/sink_plan.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/stamp.h"
#include "pipeline/routing.h"
#include "pipeline/stored_section.h"

static const struct stamp stamp = {"LOGPONDP", 1};

static void put_text(struct buffer *out, const char *text)
{
    wire_put_string(out, slice_from_text(text));
}

static bool is_of_plan(const char *key)
{
    return !routing_has_key(key);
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

    /* The format allows other sinks' sections before the sink's own. */
    struct section section = {0};
    do {
        stored_section_free(&section);
        wire_take_u64(&reader);
        section = stored_section_take(&reader, "sink", wire_take_string(&reader));
    } while (reader.rest.length);
    struct problems problems = {0};
    sink_config_read(&plan->config, &section, base, true, &problems);
    plan->config.section = NULL;
    plan->config.base = NULL;
    stored_section_free(&section);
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

struct sink_plan *sink_plan_make(const struct sink_config *config, struct error *error)
{
    const struct section *section = config->section;
    struct buffer stored = {0};
    stamp_append(&stamp, &stored);
    put_text(&stored, config->base);
    put_text(&stored, zone_name(zone_local()));
    wire_put_u64(&stored, 0);
    put_text(&stored, section->name);
    stored_section_put(&stored, section, is_of_plan);
    stamp_seal(&stored);
    return read_plan(stored, error);
}

void sink_plan_free(struct sink_plan *plan)
{
    if (!plan)
        return;
    if (plan->place)
        plan->config.type->release_place(plan->place);
    sink_config_release(&plan->config);
    buffer_free(&plan->stored);
    free(plan);
}

bool sink_plan_equals(const struct sink_plan *a, const struct sink_plan *b)
{
    return a && b && slice_equals(buffer_slice(&a->stored), buffer_slice(&b->stored)) &&
           slice_equals(buffer_slice(&a->config.secrets), buffer_slice(&b->config.secrets));
}

static char *path_in(const char *folder, const char *name)
{
    return memory_printf("%s/%s.plan", folder, name);
}

bool sink_plan_save(const struct sink_plan *plan, const char *folder, struct error *error)
{
    char *path = path_in(folder, plan->config.name);
    bool saved = files_replace(path, buffer_slice(&plan->stored), error);
    /* The new settings may be the ones that free the disk, so the old give up their space. */
    if (!saved && files_disk_is_full(error) && unlink(path) == 0)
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
