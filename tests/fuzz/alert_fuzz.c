/* Input: a line with an alert's `when`, then a frame. The frame's bytes also steer the clocks, and
 * damage the saved state that a second watch is given. */
#include <stdlib.h>

#include "alert/condition.h"
#include "alert/watch.h"
#include "fuzz.h"
#include "records.h"
#include "strict_json.h"

struct copy {
    struct watch *into;
    struct slice damage;
};

static void check_notice(void *is_sound, const struct alert_notice *notice)
{
    if (!*(bool *)is_sound)
        return;
    fuzz_require_line(notice->message);
    fuzz_require(strict_json_is_compact(notice->fields), "the fields are JSON", notice->fields);
}

static void copy_damaged(void *context, struct slice key, struct slice value)
{
    struct copy *copy = context;
    struct buffer bytes = {0};
    buffer_append(&bytes, value);
    if (bytes.length) {
        size_t at = fuzz_choose(&copy->damage, 256) % bytes.length;
        bytes.data[at] = (char)fuzz_choose(&copy->damage, 256);
        watch_restore(copy->into, key, buffer_slice(&bytes));
    }
    buffer_free(&bytes);
}

static void run(struct watch *watch, struct record *record, struct slice dice)
{
    for (size_t i = 0; i < 40; i++) {
        record->received += (int64_t)fuzz_choose(&dice, 36) * 100 * MILLISECOND;
        record->time = record->received - (int64_t)fuzz_choose(&dice, 4) * 3 * SECOND;
        record->host = slice_head(dice, 3);
        watch_advance(watch, record->received);
        if (fuzz_choose(&dice, 3))
            watch_feed(watch, record_set_of(record));
    }
}

void fuzz_one(struct slice input)
{
    struct record record;
    struct error error = {0};
    struct alert alert = {.name = "a", .query = "| extract pairs", .repeat = 5 * SECOND};
    alert.when = records_split_input(input, &record);
    alert.condition =
        condition_new(statement_parse(alert.query, NULL, &error), alert.when, alert.repeat, &error);
    fuzz_require(alert.condition || error.text[0], "a refusal has a reason", input);
    if (alert.condition) {
        struct watch *watch = watch_new(&alert, check_notice, &(bool){true});
        struct copy copy = {watch_new(&alert, check_notice, &(bool){false}), record.raw};
        run(watch, &record, record.raw);
        watch_save(watch, true, copy_damaged, &copy);
        run(copy.into, &record, record.raw);
        watch_forget(copy.into, NULL, 0);
        watch_free(copy.into);
        watch_free(watch);
    }
    condition_free(alert.condition);
    free(alert.when);
}
