/* No word lies across two pieces of a text. So each word of a phrase is in the template or in one
 * value, and trying the phrase at each place in the template shows which columns can matter. */
#include "sink/store/block/needles.h"

#include "base/decimal.h"
#include "base/scan.h"

static struct needles list_needles(struct block_reader *reader, struct slice texts, bool are_words,
                                   bool ignore_case)
{
    texts = padded_keep(&reader->scratch, texts);
    size_t most = texts.length / 2 < MOST_NEEDLES ? texts.length / 2 : MOST_NEEDLES;
    struct needles needles = {.list = block_reader_take(reader, most, sizeof(struct needle))};
    for (struct slice text; !needles.is_cut && (text = words_take(&texts)).length;) {
        needles.is_cut = needles.count == most;
        if (!needles.is_cut)
            needles.list[needles.count++] =
                (struct needle){text, column_alphabet_of(text), are_words, ignore_case, true, true};
    }
    return needles;
}

struct needles needles_of_fragments(struct block_reader *reader, struct slice fragments,
                                    bool ignores_case)
{
    return list_needles(reader, fragments, false, ignores_case);
}

/* Notes whether the block's filter of words may have the word in a template, and in a column. */
static void look_up(struct block_reader *reader, uint64_t hash, struct needle *word)
{
    const char *sector = page_reader_get_sector(
        &reader->pages, word_filter_sector_of(hash, reader->pages.front.filter_sectors));
    word->may_be_in_template = !sector || word_filter_may_have(sector, hash, WORD_IN_TEMPLATE);
    word->may_be_in_column = !sector || word_filter_may_have(sector, hash, WORD_IN_COLUMN);
}

/* Looks up the run of short numbers that ends at word `last`. */
static void look_up_run(struct block_reader *reader, struct needles *phrase, uint32_t last)
{
    struct slice numbers[WORD_FILTER_RUN];
    for (uint32_t i = 0; i < WORD_FILTER_RUN; i++)
        numbers[i] = phrase->list[last + 1 - WORD_FILTER_RUN + i].text;
    struct needle run;
    look_up(reader, word_filter_hash_run(numbers), &run);
    phrase->runs |= UINT64_C(1) << last;
    phrase->absent_runs |= (uint64_t)!run.may_be_in_column << last;
}

struct needles needles_of_phrase(struct block_reader *reader, struct slice phrase)
{
    struct needles needles = list_needles(reader, phrase, true, true);
    uint32_t count = reader->pages.front.filter_sectors ? needles.count : 0;
    for (uint32_t i = 0, numbers = 0; i < count && !needles.is_absent; i++) {
        struct needle *word = &needles.list[i];
        numbers = word_filter_takes(word->text) ? 0 : numbers + 1;
        if (numbers == 0)
            look_up(reader, word_filter_hash(word->text), word);
        else if (numbers >= WORD_FILTER_RUN)
            look_up_run(reader, &needles, i);
        needles.is_absent = !word->may_be_in_template && !word->may_be_in_column;
    }
    return needles;
}

static bool is_foreign(struct slice text)
{
    return scan_unprintable(text) < text.length;
}

/* Folding can turn other characters into ASCII, so text that is not ASCII may match too. */
static bool constant_may_have(struct slice text, const struct needle *needle)
{
    return scan_caseless(text, needle->text) < text.length ||
           (needle->may_be_in_column && needle->ignores_case && is_foreign(text));
}

static bool column_may_have(const struct column *column, const struct needle *needle)
{
    uint64_t alphabet =
        needle->ignores_case ? column_alphabet_caseless(column->alphabet) : column->alphabet;
    uint64_t number = 0;
    return needle->may_be_in_column && (needle->alphabet & ~alphabet) == 0 &&
           (column->kind != COLUMN_NUMBERS || !needle->is_word ||
            (decimal_parse(needle->text, INT64_MAX, &number) &&
             numbers_may_have(&column->numbers, number)));
}

static bool is_constant(const struct piece *piece)
{
    return piece->column && piece->column->kind == COLUMN_CONSTANT;
}

static bool constants_may_have(const struct piece *piece, const struct needle *needle)
{
    for (;; piece++) {
        if (constant_may_have(piece->constant, needle) ||
            (is_constant(piece) && constant_may_have(piece->column->constant, needle)))
            return true;
        if (!piece->column)
            return false;
    }
}

static bool columns_may_have(const struct piece *piece, const struct needle *needle)
{
    for (; piece->column; piece++) {
        if (!is_constant(piece) && column_may_have(piece->column, needle))
            return true;
    }
    return false;
}

static bool folded_has(struct words *words, struct slice text, const struct needle *needle)
{
    struct slice folded = words_fold_piece(words, text);
    return scan_caseless(folded, needle->text) < folded.length;
}

/* Marks the column's texts that may hold the needle, and returns whether there are any. */
static bool mark_texts(struct block_reader *reader, const struct column *column,
                       const struct needle *needle, bool *marks)
{
    struct slice all = {column->text, column->strip.length};
    bool any = false;
    uint32_t number = 0;
    for (size_t at = 0; (at += scan_caseless(slice_after(all, at), needle->text)) < all.length;
         at++) {
        size_t end = at + needle->text.length;
        if (needle->is_word && ((at && words_is_alphanumeric(all.data[at - 1])) ||
                                (end < all.length && words_is_alphanumeric(all.data[end]))))
            continue;
        while (column->starts[number + 1] <= at)
            number++;
        any = marks[number] = true;
        at = column->starts[number + 1] - 1;
    }
    bool must_fold = needle->ignores_case && column->alphabet & ALPHABET_FOREIGN;
    for (uint32_t i = 0; must_fold && i < column->text_count; i++) {
        struct slice text = column_text(column, i);
        if (!marks[i] && is_foreign(text) &&
            folded_has(words_on_first_use(&reader->words), text, needle))
            any = marks[i] = true;
    }
    return any;
}

static void add_rows_with_number(struct block_reader *reader, struct column *column,
                                 const struct needle *needle, uint32_t count, uint64_t *rows)
{
    uint64_t number = 0;
    if (!needle->is_word)
        memset(rows, 0xff, (count + 63) / 64 * sizeof *rows);
    else if (decimal_parse(needle->text, INT64_MAX, &number) && column_load(column, &reader->pages))
        for (uint32_t row = 0; row < count; row++) {
            if (column->numbers.values[row] == (int64_t)number)
                rows[row / 64] |= UINT64_C(1) << row % 64;
        }
}

static void add_rows_with(struct block_reader *reader, struct column *column,
                          const struct needle *needle, uint32_t count, uint64_t *rows)
{
    if (column->kind == COLUMN_NUMBERS) {
        add_rows_with_number(reader, column, needle, count, rows);
        return;
    }
    if (!column_load_texts(column, &reader->pages))
        return;
    bool *marks = memset(buffer_reserve(&reader->text, column->text_count), 0, column->text_count);
    if (!mark_texts(reader, column, needle, marks) || !column_load(column, &reader->pages))
        return;
    for (uint32_t row = 0; row < count; row++) {
        if (marks[column->kind == COLUMN_TEXTS ? row : column->picks[row]])
            rows[row / 64] |= UINT64_C(1) << row % 64;
    }
}

/* A word of a template, or a column. The sets have bit N for the phrase's word N. */
struct item {
    struct column *column; /* or NULL */
    uint64_t may_be;
    uint64_t entries; /* the words that the item can start with, given earlier items */
    uint64_t fits;    /* the words that it supplies in some complete match */
};

struct fitting {
    struct block_reader *reader;
    const struct needles *phrase;
    struct item *items;
    size_t count;
    uint64_t last_word;
    uint64_t run; /* the words that end a prefix of the phrase in constant text */
    bool is_sure;
};

static void add_word_items(struct fitting *fitting, struct slice constant)
{
    if (constant.length == 0)
        return;
    struct slice folded = words_fold_piece(words_on_first_use(&fitting->reader->words), constant);
    for (struct slice word; (word = words_take(&folded)).length;) {
        uint64_t may_be = 0;
        for (uint32_t i = 0; i < fitting->phrase->count; i++)
            may_be |= (uint64_t)slice_equals(word, fitting->phrase->list[i].text) << i;
        fitting->items[fitting->count++] = (struct item){.may_be = may_be};
        fitting->run = (fitting->run << 1 | 1) & may_be;
        fitting->is_sure |= fitting->run & fitting->last_word && !fitting->phrase->is_cut;
    }
}

static void list_items(struct fitting *fitting, const struct piece *pieces)
{
    /* Even a byte that is not UTF-8 starts no more than one word. */
    size_t most = 0;
    const struct piece *piece = pieces;
    do
        most += piece->constant.length + 1 + (is_constant(piece) ? piece->column->longest : 0);
    while (piece++->column);
    fitting->items = arena_take(&fitting->reader->scratch, most * sizeof(struct item));
    for (piece = pieces; add_word_items(fitting, piece->constant), piece->column; piece++) {
        if (is_constant(piece)) {
            add_word_items(fitting, piece->column->constant);
            continue;
        }
        struct item *item = &fitting->items[fitting->count++];
        *item = (struct item){.column = piece->column};
        for (uint32_t i = 0; i < fitting->phrase->count; i++)
            item->may_be |= (uint64_t)column_may_have(piece->column, &fitting->phrase->list[i])
                            << i;
        fitting->run = 0;
    }
}

/* Such a column's value may have no word, or many. */
static bool is_loose(const struct item *item)
{
    return item->column && item->column->alphabet & (ALPHABET_PARTING | ALPHABET_FOREIGN);
}

/* Gives the words that the item can be, one after another, from the word `entry` on. */
static uint64_t stretch_from(const struct needles *phrase, const struct item *item, uint64_t entry)
{
    if (!is_loose(item))
        return entry;
    uint64_t runs = item->column->flags & COLUMN_LACKS_RUNS ? phrase->runs : phrase->absent_runs;
    uint64_t open = item->may_be & ~(runs & -(entry << (WORD_FILTER_RUN - 1)));
    return open & ~(open + entry) & -entry;
}

/* Gives the phrase's words that only a column can supply. Fails if the phrase fits nowhere. */
static bool fit(struct fitting *fitting, uint64_t *needed)
{
    struct item *end = fitting->items + fitting->count;
    uint64_t reached = 0;
    for (struct item *item = fitting->items; item < end; item++) {
        item->entries = (reached << 1 | 1) & item->may_be;
        reached = is_loose(item) ? reached : 0;
        for (uint64_t rest = item->entries; rest; rest &= rest - 1)
            reached |= stretch_from(fitting->phrase, item, rest & -rest);
    }
    uint64_t anywhere = 0;
    uint64_t in_template = 0;
    reached = 0; /* now the words from which the rest of the phrase fits */
    for (struct item *item = end; item-- > fitting->items;) {
        uint64_t exits = reached >> 1 | fitting->last_word;
        reached = is_loose(item) ? reached : 0;
        for (uint64_t rest = item->entries; rest; rest &= rest - 1) {
            uint64_t stretch = stretch_from(fitting->phrase, item, rest & -rest);
            if (stretch & exits) {
                item->fits |= stretch & UINT64_MAX >> __builtin_clzll(stretch & exits);
                reached |= rest & -rest;
            }
        }
        anywhere |= item->fits;
        in_template |= item->column ? 0 : item->fits;
    }
    *needed = anywhere & ~in_template;
    return anywhere;
}

/* The longest is likely to be the rarest. */
static unsigned take_longest(const struct needles *phrase, uint64_t *words)
{
    unsigned longest = (unsigned)__builtin_ctzll(*words);
    for (unsigned i = longest; i < phrase->count; i++) {
        if (*words >> i & 1 && phrase->list[i].text.length > phrase->list[longest].text.length)
            longest = i;
    }
    *words &= ~(UINT64_C(1) << longest);
    return longest;
}

static void intersect(uint64_t *rows, uint64_t *found, size_t words)
{
    for (size_t i = 0; i < words; i++) {
        rows[i] &= found[i];
        found[i] = 0;
    }
}

/* Adds those of the `candidates` to `found` that may have the phrase in this text. Returns true if
 * all have it. */
static bool find_in_text(struct block_reader *reader, const struct block_shape *shape,
                         const struct piece *pieces, const struct needles *phrase,
                         const uint64_t *candidates, uint64_t *found)
{
    enum { MOST_WORDS_LOOKED_UP = 4 };
    for (uint32_t i = 0; i < phrase->count; i++) {
        if (!columns_may_have(pieces, &phrase->list[i]) &&
            !constants_may_have(pieces, &phrase->list[i]))
            return false;
    }
    struct fitting fitting = {reader, phrase,
                              .last_word = (padded_low_bits(phrase->count) >> 1) + 1};
    list_items(&fitting, pieces);
    uint64_t needed = 0;
    if (fitting.is_sure || !fit(&fitting, &needed))
        return fitting.is_sure;
    size_t words = row_set_words(shape);
    uint64_t *rows = block_reader_take(reader, 2 * words, sizeof *rows);
    memcpy(rows, candidates, words * sizeof *rows);
    for (int round = 0; needed && round < MOST_WORDS_LOOKED_UP && !row_set_is_empty(rows, words);
         round++) {
        unsigned word = take_longest(phrase, &needed);
        for (const struct item *item = fitting.items; item < fitting.items + fitting.count;
             item++) {
            if (item->column && item->fits >> word & 1)
                add_rows_with(reader, item->column, &phrase->list[word], shape->records,
                              rows + words);
        }
        intersect(rows, rows + words, words);
    }
    for (size_t i = 0; i < words; i++)
        found[i] |= rows[i];
    return false;
}

/* This spares most shapes the reading of their tables, whose descriptions hold the constants. */
static bool surely_lacks(const struct block_shape *shape, const struct needles *phrase)
{
    for (const struct needle *word = phrase->list; word < phrase->list + phrase->count; word++) {
        if (!word->may_be_in_column && !constant_may_have(shape->parts.message, word) &&
            !constant_may_have(shape->description, word))
            return true;
    }
    return false;
}

bool needles_find_phrase(struct block_reader *reader, struct block_shape *shape,
                         const struct needles *phrase, uint64_t *rows)
{
    size_t words = row_set_words(shape);
    if (shape->parts.flags & SHAPE_HAS_ESCAPES)
        return false;
    if (surely_lacks(shape, phrase)) {
        memset(rows, 0, words * sizeof *rows);
        return false;
    }
    struct block_table *table = block_reader_load_table(reader, shape);
    if (!table)
        return false;
    uint64_t *found = block_reader_take(reader, words, sizeof *found);
    if (find_in_text(reader, shape, table->message, phrase, rows, found))
        return true;
    for (uint32_t i = 0; i < shape->parts.field_count; i++) {
        uint32_t column = table->fields[i].column;
        const struct piece value[2] = {{.column = &table->columns[column]}};
        if (column >= table->message_end && find_in_text(reader, shape, value, phrase, rows, found))
            return true;
    }
    intersect(rows, found, words);
    return false;
}

void needles_find_fragments(struct block_reader *reader, struct block_shape *shape,
                            const struct needles *fragments, uint64_t *rows)
{
    const struct block_table *table = block_reader_load_table(reader, shape);
    if (!table)
        return;
    size_t words = row_set_words(shape);
    uint64_t needed = 0;
    for (uint32_t i = 0; i < fragments->count; i++) {
        if (constants_may_have(table->message, &fragments->list[i]))
            continue;
        needed |= UINT64_C(1) << i;
        if (!columns_may_have(table->message, &fragments->list[i]))
            memset(rows, 0, words * sizeof *rows);
    }
    if (!needed || row_set_is_empty(rows, words))
        return;
    const struct needle *needle = &fragments->list[take_longest(fragments, &needed)];
    uint64_t *found = block_reader_take(reader, words, sizeof *found);
    for (const struct piece *piece = table->message; piece->column; piece++) {
        if (!is_constant(piece) && column_may_have(piece->column, needle))
            add_rows_with(reader, piece->column, needle, shape->records, found);
    }
    intersect(rows, found, words);
}
