/* Keeps the alerts' state in the spool's bookmarks. docs/spool-format.md has the layout. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "alert/alert_record.h"
#include "alert/alerter_parts.h"
#include "base/diag.h"
#include "base/memory.h"
#include "record/priority.h"
#include "spool/bookmarks.h"

#define KEY_PREFIX "alert:"
#define POSITION_KEY KEY_PREFIX "position"

enum { POSITION_VERSION = 1, DEFINITION_VERSION = 1, ID_DIGITS = 8 };

/* Each checkpoint costs a sync, so notices that follow each other share one. */
#define NOTICE_INTERVAL (100 * MILLISECOND)

/* A crash loses nothing that came after a checkpoint, so these only bound what is read again. */
#define CHANGE_INTERVAL (5 * SECOND)
#define LONGEST_INTERVAL MINUTE
#define BYTES_A_SECOND (128 * KIB)

/* The most bytes of notices to hold in memory while the spool refuses every write. */
#define MOST_WAITING (4 * MIB)

void checkpoint_add_notice(void *context, const struct alert_notice *notice)
{
    static struct diag_limit limit;
    struct alerter *alerter = context;
    if (batch_is_empty(&alerter->refused) || alerter->next.bytes.length < MOST_WAITING)
        alert_record_add(&alerter->next, notice);
    else
        diag_limited(&limit, DIAG_ERROR, "the spool takes nothing, so this alert is lost: %.*s",
                     SLICE_PRINTF(notice->message));
}

/* The keys of one alert's state. */
struct state_keys {
    struct alerter *alerter;
    struct watch *watch;
    struct buffer key;
    size_t prefix_length;
};

static struct state_keys keys_of(struct alerter *alerter, const struct running_alert *running)
{
    struct state_keys keys = {.alerter = alerter, .watch = running->watch};
    buffer_printf(&keys.key, KEY_PREFIX "%08" PRIx32 ":", running->id);
    keys.prefix_length = keys.key.length;
    return keys;
}

static void add_key(void *context, struct slice key, struct slice value)
{
    struct state_keys *keys = context;
    keys->key.length = keys->prefix_length;
    buffer_append(&keys->key, key);
    batch_add_bookmark(&keys->alerter->next, buffer_slice(&keys->key), value);
}

void checkpoint_add_state(struct alerter *alerter, const struct running_alert *running)
{
    struct state_keys keys = keys_of(alerter, running);
    watch_save(running->watch, false, add_key, &keys);
    buffer_free(&keys.key);
}

static void restore_key(void *context, struct slice key, struct slice value)
{
    const struct state_keys *keys = context;
    watch_restore(keys->watch, slice_after(key, keys->prefix_length), value);
}

void checkpoint_restore(struct alerter *alerter, const struct running_alert *running)
{
    struct state_keys keys = keys_of(alerter, running);
    spool_visit_bookmarks(alerter->spool, buffer_slice(&keys.key), restore_key, &keys);
    buffer_free(&keys.key);
}

static uint32_t id_in_key(struct slice key)
{
    char digits[ID_DIGITS + 1] = {0};
    snprintf(digits, sizeof digits, "%.*s", SLICE_PRINTF(slice_after(key, strlen(KEY_PREFIX))));
    return (uint32_t)strtoul(digits, NULL, 16);
}

void checkpoint_add_definition(struct alerter *alerter, const struct running_alert *running)
{
    const struct alert *alert = running->alert;
    struct buffer value = {0};
    buffer_append_byte(&value, DEFINITION_VERSION);
    buffer_append_byte(&value, (char)alert->severity);
    const char *texts[] = {alert->name, alert->query, alert->when};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        wire_put_short_string(&value, slice_from_text(texts[i] ? texts[i] : ""));
    struct state_keys keys = keys_of(alerter, running);
    batch_add_bookmark(&alerter->next, slice_head(buffer_slice(&keys.key), keys.prefix_length - 1),
                       buffer_slice(&value));
    buffer_free(&keys.key);
    buffer_free(&value);
}

static char *take_text(struct wire_reader *reader)
{
    struct slice text = wire_take_short_string(reader);
    return text.length ? slice_to_text(text) : NULL;
}

static void load_definition(void *context, struct slice key, struct slice value)
{
    struct alerter *alerter = context;
    struct wire_reader reader = {.rest = value};
    if (key.length != strlen(KEY_PREFIX) + ID_DIGITS || slice_equals(key, SLICE(POSITION_KEY)) ||
        wire_take_u8(&reader) != DEFINITION_VERSION)
        return;
    struct alert *alert = memory_zeroed(sizeof *alert);
    alert->severity = wire_take_u8(&reader) % SEVERITY_COUNT;
    alert->name = take_text(&reader);
    alert->query = take_text(&reader);
    alert->when = take_text(&reader);
    alert->repeat = HOUR;
    if (!alert->name || !alert_parse_condition(alert, &(struct error){0})) {
        alert_free(alert);
        return;
    }
    alerter->alerts = memory_resize(alerter->alerts, alerter->count + 1, sizeof *alerter->alerts);
    alerter->alerts[alerter->count++] =
        (struct running_alert){.alert = alert, .id = id_in_key(key)};
}

void checkpoint_load_definitions(struct alerter *alerter)
{
    spool_visit_bookmarks(alerter->spool, SLICE(KEY_PREFIX), load_definition, alerter);
}

static void drop_if_stale(void *context, struct slice key, struct slice value)
{
    (void)value;
    struct alerter *alerter = context;
    bool is_needed = alerter->count && slice_equals(key, SLICE(POSITION_KEY));
    uint32_t id = id_in_key(key);
    for (size_t i = 0; i < alerter->count; i++)
        is_needed |= alerter->alerts[i].id == id;
    if (!is_needed)
        batch_add_bookmark(&alerter->next, key, SLICE(""));
}

void checkpoint_drop_stale(struct alerter *alerter)
{
    spool_visit_bookmarks(alerter->spool, SLICE(KEY_PREFIX), drop_if_stale, alerter);
}

static void copy_value(void *copy, struct slice key, struct slice value)
{
    (void)key;
    buffer_append(copy, value);
}

uint64_t checkpoint_position(struct alerter *alerter)
{
    struct buffer value = {0};
    spool_visit_bookmarks(alerter->spool, SLICE(POSITION_KEY), copy_value, &value);
    struct wire_reader reader = {.rest = buffer_slice(&value)};
    bool is_known = wire_take_u8(&reader) == POSITION_VERSION;
    uint64_t saved = wire_take_u64(&reader);
    is_known = is_known && slice_equals(reader.rest, slice_from_text(spool_id(alerter->spool)));
    buffer_free(&value);
    return MAX(cursor_position(alerter->cursor),
               is_known ? MIN(saved, spool_end(alerter->spool)) : 0);
}

static void add_position(struct alerter *alerter)
{
    struct buffer value = {0};
    buffer_append_byte(&value, POSITION_VERSION);
    wire_put_u64(&value, alerter->position);
    buffer_append(&value, slice_from_text(spool_id(alerter->spool)));
    batch_add_bookmark(&alerter->next, SLICE(POSITION_KEY), buffer_slice(&value));
    buffer_free(&value);
}

/* Empties the batch if the spool takes it. */
static bool append(struct alerter *alerter, struct batch_builder *batch)
{
    static struct diag_limit limit;
    if (batch_is_empty(batch))
        return true;
    struct error error;
    batch->is_of_alerts = true;
    if (spool_append(alerter->spool, batch, &error) != SPOOL_APPENDED) {
        diag_limited(&limit, DIAG_WARNING, "alerts wait in memory: %s", error.text);
        return false;
    }
    alerter->serial = batch->serial;
    alerter->saved_size = batch->bytes.length;
    buffer_free(&batch->bytes);
    *batch = (struct batch_builder){0};
    return true;
}

/* The position moves on even if the spool refuses, since the alerts' own cursor may be what fills
 * it. The checkpoint then waits in memory. */
void alerter_save(struct alerter *alerter)
{
    alerter->saved_at = clock_steady();
    alerter->saved_position = alerter->position;
    if (!append(alerter, &alerter->refused))
        return;
    for (size_t i = 0; i < alerter->count; i++)
        checkpoint_add_state(alerter, &alerter->alerts[i]);
    if (alerter->count)
        add_position(alerter);
    if (!append(alerter, &alerter->next)) {
        alerter->refused = alerter->next;
        alerter->next = (struct batch_builder){0};
    }
}

static bool has_changed(const struct alerter *alerter)
{
    bool changed = !batch_is_empty(&alerter->next) || !batch_is_empty(&alerter->refused);
    for (size_t i = 0; i < alerter->count; i++)
        changed = changed || watch_has_changed(alerter->alerts[i].watch);
    return changed;
}

static int64_t interval_for_changes(struct alerter *alerter)
{
    if (!batch_is_empty(&alerter->refused))
        return SECOND;
    if (alerter->next.count)
        return NOTICE_INTERVAL;
    /* The records that the cursor holds must not stop the inputs. */
    if (alerter->position > alerter->saved_position && spool_is_crowded(alerter->spool))
        return spool_is_full(alerter->spool) ? 0 : SECOND;
    int64_t interval = (int64_t)(alerter->saved_size / BYTES_A_SECOND) * SECOND;
    return MIN(MAX(interval, CHANGE_INTERVAL), LONGEST_INTERVAL);
}

bool checkpoint_tend(struct alerter *alerter)
{
    /* Until the sync, a power cut could take the checkpoint, so its records are still needed. */
    if (!spool_bookmarks_are_safe(alerter->spool, alerter->serial))
        return true;
    bool changed = has_changed(alerter);
    if (!changed)
        alerter->saved_position = alerter->position;
    if (alerter->saved_position > cursor_position(alerter->cursor))
        cursor_advance(alerter->cursor, alerter->saved_position);
    int64_t interval = changed ? interval_for_changes(alerter) : LONGEST_INTERVAL;
    if (clock_steady() < alerter->saved_at + interval)
        return interval <= NOTICE_INTERVAL;
    alerter_save(alerter);
    return true;
}
