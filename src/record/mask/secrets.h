/* The secrets found in one text. Finders only mark bytes, so that each sees the text as it was
 * sent. secrets_paint then overwrites them. Only this folder uses it. */
#pragma once

#include <ctype.h>
#include <stdint.h>

#include "base/buffer.h"
#include "record/mask/mask.h"

#define DIGITS "0123456789"

/* A pattern's match may run over the quote that ends a value, and such a quote is kept. */
enum secret_mark { UNMARKED, MARKED_BUT_QUOTES, MARKED };

struct secrets {
    struct mask_list masks;
    unsigned kinds; /* of all the masks */
    struct slice text;
    struct slice key; /* if the text is a value that is apart from its key */
    bool is_cut;
    bool is_trial;           /* the masks' counters are left alone */
    size_t credential_bytes; /* the total length of the credentials marked */
    size_t last_name;        /* where the last search for a value before its name began */
    struct buffer marks;     /* empty, or a secret_mark for each byte */
};

/* The byte at that offset, or 0 outside the text. */
static inline char secrets_byte(const struct secrets *secrets, size_t at)
{
    return (char)(at < secrets->text.length ? secrets->text.data[at] : 0);
}

static inline bool secrets_byte_in(const struct secrets *secrets, size_t at, const char *set)
{
    for (char byte = secrets_byte(secrets, at); *set; set++) {
        if (*set == byte)
            return true;
    }
    return false;
}

static inline size_t secrets_skip(const struct secrets *secrets, size_t at, const char *set)
{
    while (secrets_byte_in(secrets, at, set))
        at++;
    return at;
}

static inline bool secrets_is_key_byte(const struct secrets *secrets, size_t at)
{
    return isalnum((unsigned char)secrets_byte(secrets, at)) || secrets_byte_in(secrets, at, "_-.");
}

/* Moves past `word`, if that is next in any case. */
ALWAYS_INLINE bool secrets_take(const struct secrets *secrets, size_t *at, const char *word)
{
    size_t length = 0;
    for (; word[length]; length++) {
        char byte = secrets_byte(secrets, *at + length);
        if ((byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte) != word[length])
            return false;
    }
    *at += length;
    return true;
}

static inline bool secrets_is_at(const struct secrets *secrets, size_t at, const char *word)
{
    return secrets_take(secrets, &at, word);
}

/* Whether the quote at `at` looks like the end of a string, and not like part of a secret. */
static inline bool secrets_closes_string(const struct secrets *secrets, size_t at)
{
    return secrets_byte_in(secrets, at, "\"'") &&
           (!secrets_byte(secrets, at + 1) || secrets_byte_in(secrets, at + 1, " \t\r\n,;}])"));
}

/* The first mask that finds one of these kinds. */
struct mask *secrets_mask_for(const struct secrets *secrets, unsigned kinds);

/* Counts a secret for `mask`, unless that is NULL or the bytes are hidden already. */
void secrets_mark(struct secrets *secrets, struct mask *mask, size_t start, size_t end,
                  enum secret_mark mark);

/* Where the contents of a string end that start at `at`. Its quotes have `escapes` backslashes
 * before them: none in JSON, one in JSON within a string, three a level further down. */
size_t secrets_string_end(struct slice text, size_t at, char quote, size_t escapes);

/* Overwrites the marked bytes in the text itself, so that any JSON in it stays valid. `is_json`
 * says that the text is one JSON value, which may be a bare number. */
void secrets_paint(const struct secrets *secrets, bool is_json);
