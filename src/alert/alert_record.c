#include "alert/alert_record.h"

#include <limits.h>
#include <unistd.h>

#include "record/entry.h"

void alert_record_add(struct batch_builder *batch, const struct alert_notice *notice)
{
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, sizeof host - 1);
    struct buffer line = {0};
    buffer_printf(&line, "%s: ", notice->alert->name);
    buffer_append(&line, notice->message);
    struct entry entry = {notice->time, notice->severity, notice->fields, buffer_slice(&line)};

    batch_begin_run(batch, &(struct origin){.received = clock_wall(),
                                            .payload = PAYLOAD_ALERT,
                                            .peer = SLICE("127.0.0.1"),
                                            .input = SLICE(ALERT_INPUT),
                                            .host = slice_from_text(host)});
    entry_store(&entry, batch_frame_room(batch, entry_size(&entry)));
    batch_add_placed_frame(batch, entry_size(&entry), false);
    batch_end_run(batch);
    buffer_free(&line);
}

void alert_record_add_test(struct batch_builder *batch, const struct alert *alert)
{
    struct buffer message = {0};
    buffer_printf(&message, "TEST of the alert %s, sent by logpond alert test; nothing is wrong",
                  alert->name);
    alert_record_add(batch,
                     &(struct alert_notice){
                         .alert = alert,
                         .time = clock_wall(),
                         .severity = alert->severity,
                         .message = buffer_slice(&message),
                         .fields = SLICE("{\"state\":\"firing\",\"count\":0,\"test\":true}")});
    buffer_free(&message);
}
