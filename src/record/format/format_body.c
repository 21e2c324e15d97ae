/* The end of a line in the formats that have no place for fields: message key=value key="a b". */
#include "record/format/format_private.h"

static bool is_pair_syntax(char byte)
{
    return byte == '=' || byte == '"';
}

static void append_key(struct slice key, struct buffer *out)
{
    size_t start = 0;
    for (size_t i = 0; i < key.length; i++) {
        if (is_pair_syntax(key.data[i])) {
            escape_word(out, slice_between(key.data + start, key.data + i));
            buffer_append(out, key.data[i] == '=' ? SLICE("\\x3d") : SLICE("\\x22"));
            start = i + 1;
        }
    }
    escape_word(out, key.length ? slice_after(key, start) : SLICE("-"));
}

static bool needs_quotes(struct slice value)
{
    for (size_t i = 0; i < value.length; i++) {
        char byte = value.data[i];
        if ((unsigned char)byte <= ' ' || byte == '\\' || is_pair_syntax(byte))
            return true;
    }
    return value.length == 0;
}

/* Most pairs need neither quotes nor escapes. */
ALWAYS_INLINE bool append_if_plain(const struct field *field, struct slice raw, struct buffer *out)
{
    struct slice key = field->key;
    struct slice value = field->value;
    char *at = line_start(out, key.length + value.length, raw).at;
    if (key.length == 0 || value.length == 0 ||
        !scan_copy_part_if_plain(SCAN_PAIR_SYNTAX, key, raw, at) ||
        !scan_copy_part_if_plain(SCAN_PAIR_SYNTAX, value, raw, at + key.length + 1))
        return false;
    at[key.length] = '=';
    out->length += key.length + 1 + value.length;
    return true;
}

void format_append_pair(const struct field *field, struct buffer *out)
{
    append_key(field->key, out);
    buffer_append_byte(out, '=');
    if (needs_quotes(field->value)) {
        buffer_append_byte(out, '"');
        escape_quoted(out, field->value);
        buffer_append_byte(out, '"');
    } else {
        escape_word(out, field->value);
    }
}

void format_append_pairs(const struct record *record, size_t start, struct buffer *out)
{
    for (size_t i = 0; i < record_fields_beside_text(record); i++) {
        if (record->fields[i].type == FIELD_STRUCTURED)
            continue;
        if (out->length > start)
            buffer_append_byte(out, ' ');
        if (!append_if_plain(&record->fields[i], record->raw, out))
            format_append_pair(&record->fields[i], out);
    }
}
