#include "input/http/entry_writer.h"

#include <stdarg.h>
#include <stdio.h>

void entry_writer_release(struct entry_writer *writer)
{
    buffer_free(&writer->labels);
    buffer_free(&writer->attributes);
    buffer_free(&writer->line);
    buffer_free(&writer->scratch);
}

bool entry_writer_refuse(struct entry_writer *writer, const char *format, ...)
{
    char why[sizeof writer->error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    writer->has_failed = true;
    return error_set(writer->error, "%s; check the sender's protocol and path", why);
}

void entry_writer_begin_labels(struct entry_writer *writer)
{
    writer->labels.length = 0;
    writer->lacks_labels = writer->has_run = false;
}

void entry_writer_share_labels(struct entry_writer *writer)
{
    writer->shared_length = writer->labels.length;
    writer->lacks_shared_labels = writer->lacks_labels;
}

void entry_writer_begin_scope(struct entry_writer *writer)
{
    writer->labels.length = writer->shared_length;
    writer->lacks_labels = writer->lacks_shared_labels;
    writer->has_run = false;
}

/*
 * Called only once there is an entry, so that a request with many empty groups does not copy their
 * labels.
 */
static void begin_run(struct entry_writer *writer)
{
    struct buffer *object = &writer->scratch;
    object->length = 0;
    if (writer->labels.length) {
        buffer_append_byte(object, '{');
        buffer_append(object, entry_written_value(&writer->labels));
        buffer_append_byte(object, '}');
    }
    push_begin_run(writer->push, PAYLOAD_ENTRY, buffer_slice(object));
    writer->has_run = true;
}

bool entry_writer_add(struct entry_writer *writer, int64_t time, uint8_t severity,
                      struct slice line)
{
    struct entry entry = {.time = time, .severity = severity, .line = line};
    if (writer->attributes.length > 1) {
        entry_write_close(&writer->attributes, '}');
        entry.attributes = entry_written_value(&writer->attributes);
    }
    if (!writer->has_run)
        begin_run(writer);
    writer->has_failed = writer->lacks_labels || writer->lacks_attributes
                             ? !push_add_cut_entry(writer->push, &entry, writer->error)
                             : !push_add_entry(writer->push, &entry, writer->error);
    return !writer->has_failed;
}

void entry_writer_add_member(struct entry_writer *writer, struct buffer *out, struct slice key,
                             struct slice text)
{
    size_t start = out->length;
    entry_write_string(out, key, ':', entry_ceiling(writer->push));
    entry_write_string(out, text, ',', entry_ceiling(writer->push));
    entry_writer_end_member(writer, out, start);
}
