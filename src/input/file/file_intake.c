#include "input/file/file_intake.h"

#include "base/clock.h"
#include "base/diag.h"

/*
 * Returns the previous file of the series, if a container's split line begins there and continues
 * in `file`. Otherwise NULL.
 */
static struct followed_file *find_line_start(const struct followed_file *file)
{
    struct followed_file *older = file->older;
    return file->position.is_container_log && file->position.offset == 0 && older &&
                   older->position.is_container_log && older->unsent.length &&
                   older->unsent.data[older->unsent.length - 1] == '\n'
               ? older
               : NULL;
}

static void cut(struct followed_file *file, struct followed_file *older, struct slice text,
                struct frame_output *output)
{
    if (!older) {
        line_cutter_cut(&file->position, text, output);
        return;
    }
    uint64_t offset = older->position.offset;
    line_cutter_cut_across(&older->position, buffer_slice(&older->unsent), &file->position, text,
                           output);
    buffer_drop_front(&older->unsent, older->position.offset - offset);
}

uint32_t file_intake_add(struct file_intake *intake, struct followed_file *file, struct slice text,
                         enum stream_state state)
{
    const struct file_input *input = file->input;
    struct batch_builder *batch = &intake->batch;
    struct origin origin = {
        .received = clock_wall(),
        .payload = file->position.is_container_log ? PAYLOAD_ENTRY : PAYLOAD_TEXT,
        .peer = SLICE("127.0.0.1"),
        .input = slice_from_text(input->name),
        .zone = slice_from_text(input->zone),
        .encoding = slice_from_text(file->print.is_marked_utf8 ? "" : input->encoding),
        .labels = followed_file_labels(file)};
    struct frame_output output = {.batch = batch, .limit = input->max_record, .state = state};
    uint64_t offset = file->position.offset;
    struct followed_file *older = find_line_start(file);

    monitor_lock(&intake->monitor);
    size_t start = batch->bytes.length;
    batch_begin_run(batch, &origin);
    cut(file, older, text, &output);
    uint32_t records = batch->run_count;
    if (records)
        activity_count(&intake->activity, origin.input, origin.peer, records, batch_run_size(batch),
                       origin.received);
    batch_end_run(batch);
    if (intake->masker && records)
        batch_mask(batch, start, intake->masker);
    if (older)
        followed_file_save(older, batch);
    if (records || older || file->position.offset != offset || file->is_unsaved)
        followed_file_save(file, batch);
    monitor_unlock(&intake->monitor);

    static struct diag_limit limit;
    if (output.cut_any)
        diag_limited(&limit, DIAG_WARNING,
                     "a line of %s was cut at %zu bytes; raise max-record in [input %s] to keep "
                     "such lines whole",
                     file->name, input->max_record, input->name);
    return records;
}

bool file_intake_offer(struct file_intake *intake)
{
    struct batch_builder *batch = &intake->batch;
    monitor_lock(&intake->monitor);
    bool is_taken =
        intake->spool && (batch_is_empty(batch) ||
                          spool_append(intake->spool, batch, &intake->refusal) == SPOOL_APPENDED);
    if (is_taken) {
        batch_clear(batch);
        intake->held_since = 0;
    } else if (!intake->held_since) {
        intake->held_since = clock_steady();
    }
    monitor_unlock(&intake->monitor);
    return is_taken;
}
