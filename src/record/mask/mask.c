#include "record/mask/mask.h"

#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "record/entry.h"
#include "record/mask/cards.h"
#include "record/mask/credential_keys.h"
#include "record/mask/credentials.h"
#include "record/mask/masker.h"
#include "record/mask/prefilter.h"
#include "record/parse/parser.h"

#define RELAY_ELEMENT " length=\""
#define RELAY_ID "[fields@32473 "

enum { ACE_TEXT_AT = 32, LONGEST_HEADER = 256, LONGEST_KEY = 256 };

struct masker *masker_new(struct mask_list masks)
{
    if (masks.count == 0)
        return NULL;
    struct masker *masker = memory_zeroed(sizeof *masker);
    masker->secrets.masks = masks;
    for (size_t i = 0; i < masks.count; i++) {
        masker->secrets.kinds |= masks.items[i].kinds;
        masker->has_patterns |= masks.items[i].patterns.count > 0;
    }
    masker->scratch = regex_scratch_new();
    masker->converter = encoding_converter_new();
    return masker;
}

void masker_free(struct masker *masker)
{
    if (!masker)
        return;
    buffer_free(&masker->pair);
    field_list_free(&masker->fields);
    encoding_converter_free(masker->converter);
    regex_scratch_free(masker->scratch);
    buffer_free(&masker->secrets.marks);
    free(masker);
}

static void find_built_in(struct secrets *secrets)
{
    struct slice text = secrets->text;
    for (size_t at = 0; (at = prefilter_next(text, at)) < text.length;) {
        if (!decimal_is_digit(text.data[at]))
            at = secrets->kinds & ~(unsigned)MASK_CARD ? credentials_find(secrets, at) : at + 1;
        else if (secrets->kinds & MASK_CARD)
            cards_find(secrets, at++);
        else
            at++;
    }
    if (secrets->is_cut && secrets->kinds & MASK_CARD)
        cards_find_cut(secrets);
}

/* The context for mark_match. The searched text is the text to mask with `key_length` extra bytes
 * in front. */
struct pattern_search {
    struct secrets *secrets;
    struct mask *mask;
    size_t key_length;
};

static void mark_match(void *context, size_t start, size_t end)
{
    const struct pattern_search *search = context;
    size_t shift = search->key_length;
    /* A pattern may count bytes, and must not leave half a character. */
    for (int left = 3; left && (secrets_byte(search->secrets, end - shift) & 0xc0) == 0x80; left--)
        end++;
    if (end > shift)
        secrets_mark(search->secrets, search->mask, start > shift ? start - shift : 0, end - shift,
                     MARKED_BUT_QUOTES);
}

/* The length of the syslog header before the message, or 0 if there is none or it is too long. */
static size_t header_length(struct slice text)
{
    struct parser *parser = parser_new();
    struct record record;
    parser_parse(parser, (struct frame){.bytes = text}, &record);
    size_t length =
        slice_lies_within(record.message, text) ? (size_t)(record.message.data - text.data) : 0;
    parser_free(parser);
    return length <= LONGEST_HEADER && text.data[0] == '<' ? length : 0;
}

/* If a pattern gives up, the secret could be anywhere, so the whole text is hidden. The header is
 * kept if the pattern can search it, so that the record can still be traced. */
static void find_patterns(struct masker *masker, struct slice text, size_t key_length)
{
    struct secrets *secrets = &masker->secrets;
    for (size_t i = 0; i < secrets->masks.count; i++) {
        struct pattern_search search = {secrets, &secrets->masks.items[i], key_length};
        for (size_t j = 0; j < search.mask->patterns.count; j++) {
            const struct regex *regex = search.mask->patterns.items[j];
            if (regex_each(regex, text, secrets->is_cut, masker->scratch, mark_match, &search))
                continue;
            size_t kept = key_length ? 0 : header_length(text);
            if (!regex_each(regex, slice_head(text, kept), true, masker->scratch, mark_match,
                            &search))
                kept = 0;
            secrets_mark(secrets, NULL, kept, text.length, MARKED_BUT_QUOTES);
            search.mask->undecided += !secrets->is_trial;
        }
    }
}

bool masker_find(struct masker *masker, struct frame text)
{
    struct secrets *secrets = &masker->secrets;
    secrets->text = text.bytes;
    secrets->is_cut = text.cut;
    secrets->credential_bytes = 0;
    secrets->last_name = 0;
    if (secrets->marks.length)
        buffer_clear(&secrets->marks);
    if (secrets->kinds)
        find_built_in(secrets);
    if (masker->has_patterns)
        find_patterns(masker, text.bytes, 0);
    return secrets->marks.length > 0;
}

struct mask *masker_mask_of_key(const struct masker *masker, struct slice key)
{
    /* A key that repeats has its number after it. */
    if (key.length && key.data[key.length - 1] == ']') {
        const char *bracket = memrchr(key.data, '[', key.length);
        bool is_number = bracket && decimal_is_digit(bracket[1]);
        key.length = is_number ? (size_t)(bracket - key.data) : key.length - 1;
    }
    key = slice_after(key, key.length > LONGEST_KEY ? key.length - LONGEST_KEY : 0);
    struct credential_key found = credential_keys_find(key);
    return found.needs_query ? NULL : secrets_mask_for(&masker->secrets, found.kinds);
}

bool masker_find_in_value(struct masker *masker, struct slice key, struct frame value)
{
    struct secrets *secrets = &masker->secrets;
    secrets->key = key;
    masker_find(masker, value);
    secrets->key = (struct slice){0};
    if (masker->has_patterns && key.length && key.length <= LONGEST_KEY) {
        buffer_clear(&masker->pair);
        buffer_append(&masker->pair, key);
        buffer_append_byte(&masker->pair, '=');
        buffer_append(&masker->pair, value.bytes);
        find_patterns(masker, buffer_slice(&masker->pair), key.length + 1);
    }
    return secrets->marks.length > 0;
}

/* Unmarks the spaces, = signs and quotes that delimit the pairs at the end of a relayed record. */
static void spare_relayed_pairs(struct secrets *secrets, size_t at)
{
    size_t end = secrets->text.length;
    char *marks = secrets->marks.data;
    for (; at < end; at++) {
        marks[at - 1] = UNMARKED;
        while (at < end && secrets->text.data[at] != '=')
            at++;
        if (at < end)
            marks[at++] = UNMARKED;
        bool is_quoted = secrets_byte(secrets, at) == '"';
        if (is_quoted) {
            marks[at] = UNMARKED;
            at = secrets_string_end(secrets->text, at + 1, '"', 0);
        }
        if (is_quoted && at < end)
            marks[at] = UNMARKED;
        while (at < end && secrets->text.data[at] != ' ')
            at++;
    }
}

/* Unmarks the syntax that a parser needs, even if a pattern matched it: the priority, and the
 * element in which a relay says where its fields are. */
static void spare_syntax(struct secrets *secrets)
{
    struct slice text = secrets->text;
    size_t priority = secrets_skip(secrets, 1, DIGITS);
    if (text.data[0] != '<' || priority >= sizeof "<191" || secrets_byte(secrets, priority) != '>')
        return;
    memset(secrets->marks.data, UNMARKED, priority + 1);
    const char *element = memmem(text.data, text.length, RELAY_ID, strlen(RELAY_ID));
    const char *found = element ? memmem(element, (size_t)(text.data + text.length - element),
                                         RELAY_ELEMENT, strlen(RELAY_ELEMENT))
                                : NULL;
    if (!found || secrets->is_cut)
        return;
    size_t start = (size_t)(found - text.data);
    struct slice digits = slice_after(text, start + strlen(RELAY_ELEMENT));
    struct slice rest = slice_after(digits, decimal_span(digits));
    uint64_t length = 0;
    if (!slice_starts_with(rest, SLICE("\" types=\"")) ||
        !decimal_parse(slice_between(digits.data, rest.data), rest.length, &length))
        return;
    size_t end = secrets_skip(secrets, text.length - rest.length + strlen("\" types=\""), "jtm");
    end = secrets_skip(secrets, end, "\"] ");
    memset(secrets->marks.data + (element - text.data), UNMARKED, strlen(RELAY_ID));
    memset(secrets->marks.data + start, UNMARKED, end - start);
    spare_relayed_pairs(secrets, text.length - length);
}

size_t masker_skip(const struct masker *masker, const struct origin *origin, struct slice bytes)
{
    bool is_plain = origin->payload != PAYLOAD_PICKLE && origin->encoding.length == 0;
    return is_plain && !masker->has_patterns ? prefilter_next(bytes, 0) : 0;
}

void masker_hide_frame(struct masker *masker, const struct origin *origin, struct frame frame)
{
    if (origin->payload == PAYLOAD_PICKLE) {
        masker_hide_pickle(masker, frame);
        return;
    }
    if (origin->payload == PAYLOAD_ENTRY) {
        struct entry entry = entry_load(frame.bytes);
        if (entry.attributes.length)
            masker_hide_frame(masker, &(struct origin){0},
                              (struct frame){.bytes = entry.attributes});
        frame.bytes = entry.line;
    }
    if (origin->payload == PAYLOAD_ACE)
        frame.bytes = slice_after(frame.bytes, slice_head(frame.bytes, ACE_TEXT_AT).length);
    frame.bytes = slice_without_line_end(frame.bytes);
    if (utf8_looks_like_utf16(frame.bytes)) {
        masker_hide_utf16(masker, frame);
    } else if (origin->encoding.length) {
        masker_hide_encoded(masker, origin->encoding, frame);
    } else if (masker_find(masker, frame)) {
        spare_syntax(&masker->secrets);
        secrets_paint(&masker->secrets, false);
    }
}

static struct slice hide_copy(struct masker *masker, struct field field, bool is_cut,
                              struct arena *memory)
{
    struct secrets *secrets = &masker->secrets;
    if (field.value.length == 0)
        return field.value;
    masker_find_in_value(masker, field.key, (struct frame){field.value, is_cut});
    /* A field's key is a path, and all that lies below a secret key is secret. */
    for (size_t end = 1; end <= field.key.length; end++) {
        struct mask *mask = end == field.key.length || field.key.data[end] == '.'
                                ? masker_mask_of_key(masker, slice_head(field.key, end))
                                : NULL;
        if (mask)
            secrets_mark(secrets, mask, 0, field.value.length, MARKED);
    }
    if (secrets->marks.length == 0)
        return field.value;
    secrets->text.data =
        memcpy(arena_take(memory, field.value.length), field.value.data, field.value.length);
    secrets_paint(secrets, field.type == FIELD_JSON);
    return secrets->text;
}

void masker_hide_record(struct masker *masker, struct record *record, struct arena *memory)
{
    bool is_cut = record->field_count && slice_equals(record->fields[0].key, FIELD_TRUNCATED);
    struct slice *texts[] = {&record->host,  &record->app,     &record->pid,
                             &record->msgid, &record->message, &record->structured_data};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = hide_copy(masker, (struct field){.value = *texts[i]},
                              is_cut && texts[i] == &record->message, memory);
    struct field *fields = arena_take(memory, record->field_count * sizeof *fields);
    for (size_t i = 0; i < record->field_count; i++) {
        struct field field = record->fields[i];
        fields[i] =
            (struct field){hide_copy(masker, (struct field){.value = field.key}, false, memory),
                           hide_copy(masker, field, false, memory), field.type};
        /* A number has become a string, and a field holds a string without its quotes. */
        if (field.type == FIELD_JSON && slice_starts_with(fields[i].value, SLICE("\""))) {
            fields[i].value = (struct slice){fields[i].value.data + 1, field.value.length - 2};
            fields[i].type = FIELD_TEXT;
        }
    }
    record->fields = fields;
    record->raw = (struct slice){0};
}
