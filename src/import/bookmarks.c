#include "import/bookmarks.h"

#include <stdlib.h>

#include "base/name_table.h"
#include "base/wire.h"

enum { VERSION = 2, MOST_MARKS = 7, KEY_SIZE = sizeof(uint64_t) + sizeof(uint32_t) };

/* One input's bookmarks, newest first. The older ones fit copies that were made earlier. */
struct note {
    struct name_entry entry;
    char key[KEY_SIZE]; /* the family, and a serial number within it */
    struct bookmark marks[MOST_MARKS];
    size_t count;
};

struct bookmarks {
    const struct importer_type *type;
    void *importer;
    struct name_table notes;
    bool has_unknown_note;

    /* For the input in hand. */
    uint64_t family;
    uint32_t serial;
    bool is_noted;
    struct bookmark_candidate *candidates;
    size_t candidate_count;
    struct buffer bytes;
};

static struct note *find_note(struct bookmarks *bookmarks, uint64_t family, uint32_t serial,
                              bool makes_it)
{
    char key[KEY_SIZE];
    wire_store_u64(key, family);
    wire_store_u32(key + sizeof family, serial);
    struct name_entry *entry = name_table_find(&bookmarks->notes, (struct slice){key, sizeof key});
    if (entry || !makes_it)
        return entry ? CONTAINER_OF(entry, struct note, entry) : NULL;
    struct note *note = memory_zeroed(sizeof *note);
    note->entry.name = (struct slice){memcpy(note->key, key, sizeof key), sizeof key};
    name_table_add(&bookmarks->notes, &note->entry);
    return note;
}

static void load_note(void *context, struct slice key, struct slice bytes)
{
    struct bookmarks *bookmarks = context;
    struct wire_reader reader = {.rest = bytes};
    uint8_t version = wire_take_u8(&reader);
    if (key.length != KEY_SIZE || version == 0 || version > VERSION) {
        bookmarks->has_unknown_note = true;
        return;
    }
    struct note *note = find_note(bookmarks, wire_load_u64(key.data),
                                  wire_load_u32(key.data + sizeof(uint64_t)), true);
    for (note->count = 0; reader.rest.length && note->count < MOST_MARKS; note->count++) {
        struct bookmark *mark = &note->marks[note->count];
        mark->place = wire_take_u64(&reader);
        mark->sum = wire_take_u32(&reader);
        mark->floor = (int64_t)wire_take_u64(&reader);
        mark->time = (int64_t)wire_take_u64(&reader);
        mark->lengths = version > 1 ? wire_take_u32(&reader) : 0;
        mark->hidden = version > 1 ? wire_take_u32(&reader) : 0;
    }
}

struct bookmarks *bookmarks_load(const struct importer_type *type, void *importer,
                                 struct error *error)
{
    struct bookmarks *bookmarks = memory_zeroed(sizeof *bookmarks);
    *bookmarks = (struct bookmarks){.type = type, .importer = importer};
    type->list_notes(importer, load_note, bookmarks);
    if (!bookmarks->has_unknown_note)
        return bookmarks;
    error_set(error, "a later version of logpond has imported into this store; use that version");
    bookmarks_free(bookmarks);
    return NULL;
}

void bookmarks_free(struct bookmarks *bookmarks)
{
    if (!bookmarks)
        return;
    for (struct name_entry *entry = name_table_next(&bookmarks->notes, NULL), *next; entry;
         entry = next) {
        next = name_table_next(&bookmarks->notes, entry);
        free(CONTAINER_OF(entry, struct note, entry));
    }
    name_table_free(&bookmarks->notes);
    free(bookmarks->candidates);
    buffer_free(&bookmarks->bytes);
    free(bookmarks);
}

static int compare_places(const void *one, const void *other)
{
    uint64_t a = ((const struct bookmark_candidate *)one)->mark.place;
    uint64_t b = ((const struct bookmark_candidate *)other)->mark.place;
    return (a > b) - (a < b);
}

bool bookmarks_know_family(struct bookmarks *bookmarks, uint64_t family)
{
    return find_note(bookmarks, family, 0, false);
}

struct bookmark_candidate *bookmarks_turn_to(struct bookmarks *bookmarks, uint64_t family,
                                             size_t *count)
{
    bookmarks->family = family;
    bookmarks->is_noted = false;
    for (bookmarks->serial = 0; find_note(bookmarks, family, bookmarks->serial, false);)
        bookmarks->serial++;
    struct bookmark_candidate *candidates = memory_resize(
        bookmarks->candidates, (size_t)bookmarks->serial * MOST_MARKS + 1, sizeof *candidates);
    *count = 0;
    for (uint32_t serial = 0; serial < bookmarks->serial; serial++) {
        const struct note *note = find_note(bookmarks, family, serial, true);
        for (size_t i = 0; i < note->count; i++)
            candidates[(*count)++] =
                (struct bookmark_candidate){.mark = note->marks[i], .serial = serial};
    }
    qsort(candidates, *count, sizeof *candidates, compare_places);
    bookmarks->candidate_count = *count;
    return bookmarks->candidates = candidates;
}

struct bookmark bookmarks_find_longer(const struct bookmarks *bookmarks)
{
    /* In order of place, so a difference is met before the bookmarks that were not reached. */
    bool *is_foreign = memory_zeroed(bookmarks->serial + 1);
    struct bookmark longer = BOOKMARK_NONE;
    for (size_t i = 0; i < bookmarks->candidate_count && !longer.place; i++) {
        const struct bookmark_candidate *candidate = &bookmarks->candidates[i];
        is_foreign[candidate->serial] |= candidate->verdict == BOOKMARK_DIFFERS;
        if (candidate->verdict == BOOKMARK_NOT_REACHED && !is_foreign[candidate->serial])
            longer = candidate->mark;
    }
    free(is_foreign);
    return longer;
}

struct bookmark bookmarks_choose(struct bookmarks *bookmarks, int64_t floor)
{
    struct bookmark start = BOOKMARK_NONE;
    struct bookmark_candidate *candidates = bookmarks->candidates;
    size_t fitting = 0;
    uint32_t fresh_serial = bookmarks->serial;
    bool *is_foreign = memory_zeroed(fresh_serial + 1);
    for (size_t i = 0; i < bookmarks->candidate_count; i++)
        is_foreign[candidates[i].serial] |= candidates[i].verdict == BOOKMARK_DIFFERS;
    for (size_t i = 0; i < bookmarks->candidate_count; i++) {
        struct bookmark_candidate candidate = candidates[i];
        bool fits = candidate.verdict == BOOKMARK_FITS && !is_foreign[candidate.serial];
        /* The input takes over a note only if it has all that the note's last input had. */
        if (!fits && candidate.serial == bookmarks->serial)
            bookmarks->serial = fresh_serial;
        if (!fits)
            continue;
        bookmarks->serial = candidate.serial;
        candidates[fitting++] = candidate;
        if (candidate.mark.floor <= floor &&
            (candidate.mark.place > start.place || candidate.mark.floor < start.floor))
            start = candidate.mark;
    }
    free(is_foreign);
    bookmarks->candidate_count = fitting;
    return start;
}

bool bookmarks_cover(const struct bookmarks *bookmarks, uint64_t place, int64_t received)
{
    for (size_t i = bookmarks->candidate_count;
         i > 0 && place <= bookmarks->candidates[i - 1].mark.place; i--) {
        if (received >= bookmarks->candidates[i - 1].mark.floor)
            return true;
    }
    return false;
}

bool bookmarks_note(struct bookmarks *bookmarks, struct bookmark mark, struct error *error)
{
    struct note *note = find_note(bookmarks, bookmarks->family, bookmarks->serial, true);
    if (!bookmarks->is_noted) {
        note->count += note->count < MOST_MARKS;
        memmove(note->marks + 1, note->marks, (note->count - 1) * sizeof mark);
        bookmarks->is_noted = true;
    }
    note->marks[0] = mark;
    struct buffer *bytes = &bookmarks->bytes;
    bytes->length = 0;
    buffer_append_byte(bytes, VERSION);
    for (size_t i = 0; i < note->count; i++) {
        wire_put_u64(bytes, note->marks[i].place);
        wire_put_u32(bytes, note->marks[i].sum);
        wire_put_u64(bytes, (uint64_t)note->marks[i].floor);
        wire_put_u64(bytes, (uint64_t)note->marks[i].time);
        wire_put_u32(bytes, note->marks[i].lengths);
        wire_put_u32(bytes, note->marks[i].hidden);
    }
    return bookmarks->type->note(bookmarks->importer, note->entry.name, buffer_slice(bytes), error);
}
