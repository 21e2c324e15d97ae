#include "sink/sqlite/sqlite_terms.h"

#include <ctype.h>

#include "record/filter/filter_tree.h"
#include "record/priority.h"

/* FTS5's parser has a small stack. */
enum { LONGEST_NAME = 64, DEEPEST_QUERY = 12 };

/* No word holds a =, so these are told from words. The tokenizer folds ASCII case. */
static void append_name(struct buffer *out, enum property_kind kind, struct slice name)
{
    buffer_append(out, kind == PROPERTY_HOST ? SLICE("h=") : SLICE("a="));
    name = slice_head(name, LONGEST_NAME);
    for (size_t i = 0; i < name.length; i++) {
        unsigned char byte = (unsigned char)name.data[i];
        buffer_append_byte(out, (char)(byte >= 0x80 || isalnum(byte) ? byte : '_'));
    }
}

static void append_severity(struct buffer *out, unsigned severity)
{
    buffer_append(out, SLICE("s="));
    buffer_append_byte(out, (char)('0' + severity));
}

/* A member that stands in the message as it is has no words that the message lacks. */
static bool repeats_message(const struct record *record, size_t field)
{
    struct slice value = record->fields[field].value;
    uintptr_t offset = (uintptr_t)value.data - (uintptr_t)record->message.data;
    return field >= record_fields_beside_message(record) && offset < record->message.length &&
           !memchr(value.data, '\\', value.length);
}

void sqlite_terms_of_fields(struct words *words, const struct record *record, struct buffer *out)
{
    for (size_t i = 0; i < record->field_count; i++) {
        if (record->fields[i].value.length && !repeats_message(record, i))
            buffer_append(out, words_fold(words, record->fields[i].value));
    }
}

void sqlite_terms_of_record(struct words *words, const struct record *record, struct buffer *out)
{
    append_name(out, PROPERTY_HOST, record->host);
    buffer_append_byte(out, ' ');
    append_name(out, PROPERTY_APP, record->app);
    buffer_append_byte(out, ' ');
    append_severity(out, record->severity);
    if (record->has_unread_fields)
        buffer_append(out, SLICE(" " SQLITE_TERM_UNREAD));
    buffer_append(out, words_fold(words, record->message));
    sqlite_terms_of_fields(words, record, out);
}

/* Each of these appends a query and returns true, or returns false if it can rule out no record.
 * The caller then takes back what was appended. No term holds a quote. */

static bool ask_name(enum property_kind kind, struct slice name, bool is_prefix, struct buffer *out)
{
    buffer_append_byte(out, '"');
    append_name(out, kind, name);
    buffer_append(out, is_prefix ? SLICE("\"*") : SLICE("\""));
    return (kind == PROPERTY_HOST || kind == PROPERTY_APP) && (name.length || !is_prefix);
}

static bool ask_words(struct slice phrase, struct buffer *out)
{
    struct slice joint = SLICE("(");
    struct slice word = slice_next_item(&phrase);
    bool has_words = word.length > 0;
    for (; word.length; word = slice_next_item(&phrase), joint = SLICE(" AND "))
        buffer_printf(out, "%s\"%.*s\"", joint.data, SLICE_PRINTF(word));
    buffer_append_byte(out, ')');
    return has_words;
}

static bool ask_severities(uint32_t severities, struct buffer *out)
{
    const char *joint = "(";
    for (unsigned severity = 0; severity < SEVERITY_COUNT; severity++) {
        if (severities >> severity & 1) {
            buffer_printf(out, "%s\"", joint);
            append_severity(out, severity);
            buffer_append_byte(out, '"');
            joint = " OR ";
        }
    }
    buffer_append_byte(out, ')');
    return severities != 0 && severities != (1U << SEVERITY_COUNT) - 1;
}

static bool ask(const struct filter_node *node, unsigned depth, struct buffer *out);

static bool ask_operands(const struct filter_node *node, unsigned depth, struct buffer *out)
{
    bool narrows = false;
    buffer_append_byte(out, '(');
    for (const struct filter_node *operand = node->operands; operand; operand = operand->next) {
        size_t start = out->length;
        if (narrows)
            buffer_append(out, node->kind == FILTER_AND ? SLICE(" AND ") : SLICE(" OR "));
        if (ask(operand, depth + 1, out))
            narrows = true;
        else if (node->kind == FILTER_AND)
            out->length = start;
        else
            return false;
    }
    buffer_append_byte(out, ')');
    return narrows;
}

static bool ask(const struct filter_node *node, unsigned depth, struct buffer *out)
{
    enum property_kind kind = node->property.kind;
    switch (node->kind) {
    case FILTER_AND:
    case FILTER_OR:
        return depth < DEEPEST_QUERY && ask_operands(node, depth, out);
    case FILTER_WORDS:
        return ask_words(filter_node_text(node), out);
    case FILTER_TEXT:
        return ask_name(kind, filter_node_text(node), false, out);
    case FILTER_GLOB:
        return ask_name(kind, (struct slice){node->text, strcspn(node->text, "*?[\\")}, true, out);
    case FILTER_PRIORITY:
        return kind == PROPERTY_SEVERITY && ask_severities(node->priorities, out);
    default:
        return false;
    }
}

static bool has_words(const struct filter_node *node)
{
    for (; node; node = node->next) {
        if (node->kind == FILTER_WORDS || has_words(node->operands))
            return true;
    }
    return false;
}

bool sqlite_terms_query(const struct filter *filter, struct slice host, struct buffer *out)
{
    if (host.length)
        ask_name(PROPERTY_HOST, host, false, out);
    size_t start = out->length;
    if (host.length)
        buffer_append(out, SLICE(" AND "));
    buffer_append(out, SLICE("(\"" SQLITE_TERM_UNREAD "\" OR "));
    if (filter && ask(filter->root, 0, out))
        buffer_append_byte(out, ')');
    else
        out->length = start;
    return filter && out->length > start && has_words(filter->root);
}
