#include "input/http/push.h"

#include <sys/param.h>

#include "base/loss.h"
#include "base/utf8.h"
#include "record/parse/json/json_text.h"

/* Labels are sent once and then repeated in each record, so a small body could flood the sinks. */
enum { MOST_GROWTH = 4 };

void push_release(struct push *push)
{
    if (push->state)
        push->free_state(push->state);
    push->state = NULL;
    buffer_free(&push->records.bytes);
    buffer_free(&push->notes);
    buffer_free(&push->scratch);
}

/* Gives a copy of a JSON object, with those of its members that fit in `most` bytes. */
static struct slice fit_object(struct slice object, size_t most, struct buffer *copy)
{
    copy->length = 0;
    struct json_cursor cursor = json_cursor_of(object);
    for (char mark = '{'; json_take_mark(&cursor, mark); mark = ',') {
        const char *start = cursor.at;
        struct json_value token;
        if (!json_take_string(&cursor, &token) || !json_take_mark(&cursor, ':') ||
            !json_take_value(&cursor, &token))
            break;
        struct slice member = slice_between(start, cursor.at);
        if (copy->length + member.length + SLICE(",}").length <= most) {
            buffer_append_byte(copy, copy->length ? ',' : '{');
            buffer_append(copy, member);
        }
    }
    if (copy->length)
        buffer_append_byte(copy, '}');
    return buffer_slice(copy);
}

static void end_run(struct push *push)
{
    if (push->is_in_run)
        batch_end_run(&push->records);
    push->is_in_run = false;
}

void push_begin_run(struct push *push, enum payload payload, struct slice labels)
{
    end_run(push);
    struct origin origin = push->origin;
    origin.payload = payload;
    push->has_cut_labels = labels.length > ORIGIN_LONGEST_LABELS;
    origin.labels =
        push->has_cut_labels ? fit_object(labels, ORIGIN_LONGEST_LABELS, &push->scratch) : labels;
    push->labels_size = origin.labels.length;
    batch_begin_run(&push->records, &origin);
    push->is_in_run = true;
}

bool push_fail_too_large(struct error *error)
{
    error_set(error, "the request is too large once it is decoded; send fewer records in each");
    error->code = PUSH_TOO_LARGE;
    return false;
}

/* Ends the adding of a frame that has been put in the batch's room. */
static bool add_placed(struct push *push, size_t size, bool is_cut, struct error *error)
{
    is_cut |= push->has_cut_labels;
    batch_add_placed_frame(&push->records, size, is_cut);
    if (is_cut) {
        loss_add(LOSS_OVERSIZE, 1);
        push->cut_any = true;
    }
    push->repeated_size += push->labels_size;
    return (push->records.bytes.length + push->repeated_size) / MOST_GROWTH <= push->max_request ||
           push_fail_too_large(error);
}

bool push_add_line(struct push *push, struct slice line, struct error *error)
{
    if (line.length == 0)
        return true;
    struct slice kept = utf8_head(line, push->max_record);
    memcpy(batch_frame_room(&push->records, kept.length), kept.data, kept.length);
    return add_placed(push, kept.length, kept.length < line.length, error);
}

static bool add_entry(struct push *push, struct entry entry, bool is_cut, struct error *error)
{
    size_t most = push->max_record;
    if (entry.attributes.length + entry.line.length > most) {
        size_t room = most - MIN(entry.line.length, most / 2);
        if (entry.attributes.length > room)
            entry.attributes = fit_object(entry.attributes, room, &push->scratch);
        entry.line = utf8_head(entry.line, most - entry.attributes.length);
        is_cut = true;
    }
    size_t size = entry_size(&entry);
    entry_store(&entry, batch_frame_room(&push->records, size));
    return add_placed(push, size, is_cut, error);
}

bool push_add_entry(struct push *push, const struct entry *entry, struct error *error)
{
    return add_entry(push, *entry, false, error);
}

bool push_add_cut_entry(struct push *push, const struct entry *entry, struct error *error)
{
    return add_entry(push, *entry, true, error);
}

void push_reject(struct push *push, const char *why)
{
    if (push->rejected++ == 0)
        error_set(&push->first_rejection, "%s", why);
}

void push_finish(struct push *push)
{
    end_run(push);
    push->repeated_size = 0;
}
