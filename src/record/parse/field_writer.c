#include "record/parse/field_writer.h"

#include "base/escape.h"
#include "base/memory.h"

void field_writer_free(struct field_writer *writer)
{
    buffer_free(&writer->key);
    buffer_free(&writer->json);
}

void field_writer_set_key(struct field_writer *writer, size_t prefix, struct slice name)
{
    writer->key.length = prefix;
    buffer_append(&writer->key, name);
}

bool field_writer_add(struct field_writer *writer, struct slice value, enum field_type type)
{
    size_t cost = sizeof(struct field) + writer->key.length + value.length;
    if (cost > writer->room)
        return false;
    writer->room -= cost;
    struct slice key = field_list_copy(writer->fields, buffer_slice(&writer->key));
    field_list_add(writer->fields,
                   (struct field){key, field_list_copy(writer->fields, value), type});
    return true;
}

bool field_writer_append(struct field_writer *writer, struct slice json)
{
    if (writer->json.length + json.length > writer->room)
        return false;
    buffer_append(&writer->json, json);
    return true;
}

/* A few KiB that end between two characters. */
static struct slice first_piece(struct slice text)
{
    struct slice piece = slice_head(text, 4 * KIB);
    for (int i = 0; i < 3 && piece.length < text.length; i++) {
        if (((unsigned char)text.data[piece.length] & 0xc0) == 0x80)
            piece.length++;
    }
    return piece;
}

/* In pieces, since escaping can make text six times as long. */
bool field_writer_append_string(struct field_writer *writer, struct slice text)
{
    buffer_append_byte(&writer->json, '"');
    while (text.length && writer->json.length < writer->room) {
        struct slice piece = first_piece(text);
        escape_json(&writer->json, piece);
        text = slice_after(text, piece.length);
    }
    return field_writer_append(writer, SLICE("\""));
}

bool field_writer_add_json(struct field_writer *writer)
{
    if (!field_writer_add(writer, buffer_slice(&writer->json), FIELD_JSON))
        return false;
    writer->json.length = 0;
    return true;
}
