#include "input/stream/line_search.h"

#include "base/memory.h"
#include "base/scan.h"
#include "input/stream/octet_count.h"
#include "record/parse/syslog/header_word.h"
#include "record/reading.h"

/* Only syslog and JSON show where a record starts. Other text with more unexpected line ends than
 * this is split at them, unless the last two frames had the expected end. */
enum { MOST_INNER_ENDS = 64 };

enum { MOST_PARTS_BEFORE_DATE = 3 };

static enum text_style style_of(char line_end)
{
    return line_end == '\n' ? TEXT_LF : line_end == '\r' ? TEXT_CR : TEXT_NUL;
}

static struct line_end first_other_end(const struct line_search *search, struct slice bytes)
{
    return (struct line_end){search->first_other, style_of(bytes.data[search->first_other])};
}

static bool is_plain(const struct line_search *search)
{
    return search->opening != '<' && search->opening != '{' && search->expected != TEXT_COUNTED;
}

static bool is_expected(const struct line_search *search, char line_end)
{
    return search->expected == style_of(line_end) || search->expected == TEXT_CR ||
           (search->expected == TEXT_UNDECIDED && line_end != '\r');
}

static enum match starts_record(const struct line_search *search, struct slice bytes)
{
    enum match json = search->opening == '{' ? protocol_compare(bytes, SLICE("{\"")) : MISMATCH;
    return json != MISMATCH ? json : octet_count_or_priority(bytes);
}

static enum match starts_with_date(struct slice bytes)
{
    const struct slice forms[] = {
        SLICE("1 #-"),   SLICE("??? ?? #:#:"), SLICE("??? ?? # #:#:"), SLICE("# ??? ?? #:#:"),
        SLICE("#-#-#T"), SLICE("#-#-# #:#:"),  SLICE("date=#-#-# "),
    };
    enum match best = MISMATCH;
    for (size_t i = 0; i < COUNT_OF(forms) && best != MATCH; i++) {
        struct slice rest = bytes;
        enum match match = protocol_take_pattern(&rest, forms[i]);
        best = match > best ? match : best;
    }
    return best;
}

enum match line_search_header(struct slice bytes)
{
    enum match priority = protocol_take_pattern(&bytes, SLICE("<#>"));
    if (priority != MATCH)
        return priority;
    /* Cisco puts "COUNTER: ORIGIN: SEQUENCE: " first, and marks a time that may be wrong. */
    bool may_match = false;
    for (int part = 0; part <= MOST_PARTS_BEFORE_DATE; part++) {
        struct slice date = bytes;
        if (!reading_take(&date, '*'))
            reading_take(&date, '.');
        enum match match = starts_with_date(date);
        if (match == MATCH)
            return MATCH;
        struct slice word = header_word(HEADER_WORD_HOST, bytes);
        bytes = slice_after(bytes, word.length);
        may_match |= match == PARTIAL || bytes.length == 0;
        if (word.length == 0 || word.data[word.length - 1] != ':' || !reading_take(&bytes, ' '))
            break;
    }
    return may_match ? PARTIAL : MISMATCH;
}

/* A relay may put its own header before a record's, and a message may quote one. But a quote right
 * after a word closes a value, as at the end of a firewall's record. */
static bool may_be_quoted(const struct line_search *search, struct slice before)
{
    char last = before.data[before.length - 1];
    if (!search->allows_quotes || !scan_is_one_of(last, " \"'="))
        return false;
    return last != '"' || before.length < 2 ||
           scan_is_one_of(before.data[before.length - 2], " \t=:,([{>\\");
}

/* Whether another object starts at `at`, in a place where JSON cannot have one. */
static bool interrupts_object(const struct json_extent *object, struct slice bytes, size_t at)
{
    struct slice rest = slice_after(bytes, at);
    if (rest.length < 3 || !slice_starts_with(rest, SLICE("{\"")))
        return false;
    return object->is_in_string ? !strchr(":,]} \t\r\n", rest.data[2])
                                : !strchr(":,[ \t\r\n", bytes.data[at - 1]);
}

/* Whether a JSON object has ended before the byte that the search has reached. */
static bool follow_object(struct line_search *search, struct slice bytes, struct line_end *end)
{
    size_t at = search->scanned;
    char byte = bytes.data[at];
    bool runs_on = search->expected == TEXT_RUN_ON;
    *end = (struct line_end){at, byte == '{' ? TEXT_RUN_ON : style_of(byte)};
    if ((at || search->is_skipping) && search->object.depth == 0) {
        search->follows_object = byte == ' ' || byte == '\t' || byte == '\r';
        return json_extent_is_whole(&search->object) &&
               (byte == '{' || (runs_on && (byte == '\n' || byte == '\0')));
    }
    /* No JSON has "}{" outside a string, so an object that lacks a brace costs no other. */
    if (runs_on && byte == '{' && search->object.is_after_brace)
        return true;
    /* Nor does one that its sender cut short. Without a silence, this may be sloppy quoting. */
    if (at && at == search->silent_at && !search->is_skipping &&
        interrupts_object(&search->object, bytes, at))
        return true;
    json_extent_step(&search->object, byte);
    return false;
}

/* Whether the frame ends at the byte that the search has reached. */
static enum match examine(struct line_search *search, struct slice bytes,
                          const struct frame_output *output, struct line_end *end)
{
    size_t at = search->scanned;
    char byte = bytes.data[at];
    bool can_wait = output->state < STREAM_SILENT;
    if (search->follows_object && follow_object(search, bytes, end))
        return MATCH;
    search->is_past_number |= !decimal_is_digit(byte);
    if (search->seeks_count && search->is_past_number && decimal_is_digit(byte)) {
        size_t spare = 0;
        enum match match = octet_count_find(slice_after(bytes, at), output, &spare);
        *end = (struct line_end){at + spare, TEXT_COUNTED};
        return match == PARTIAL && !can_wait ? MISMATCH : match;
    }
    if (search->expected == TEXT_RUN_ON && !search->follows_object && !text_is_line_end(byte)) {
        bool is_json = search->opening == '{';
        enum match match = MISMATCH;
        if (is_json && byte == '}')
            match = protocol_compare(slice_after(bytes, at), SLICE("}{\""));
        else if (!is_json && byte == '<' &&
                 (at ? !may_be_quoted(search, slice_head(bytes, at)) : search->is_skipping))
            match = line_search_header(slice_after(bytes, at));
        *end = (struct line_end){at + is_json, TEXT_RUN_ON};
        return match == PARTIAL && !can_wait ? MISMATCH : match;
    }
    if (!text_is_line_end(byte) || (byte == '\r' && !search->seeks_cr))
        return MISMATCH;
    *end = (struct line_end){at, style_of(byte)};
    search->is_past_number = false;
    struct slice after = slice_after(bytes, at + 1);
    enum match match = is_expected(search, byte) ? MATCH : starts_record(search, after);
    if (match == MATCH || (match == PARTIAL && can_wait))
        return match;
    /* Several in a row count as one. */
    if (after.length && text_is_line_end(after.data[0]))
        return MISMATCH;
    if (search->others++ == 0 || search->is_skipping)
        search->first_other = at;
    if (search->others <= MOST_INNER_ENDS || !is_plain(search) || search->is_style_repeated)
        return MISMATCH;
    *end = first_other_end(search, bytes);
    return MATCH;
}

/* Whether to stop waiting for the expected end, and take the first of the others. */
static bool gives_up(const struct line_search *search, struct slice bytes, size_t window,
                     enum stream_state state)
{
    if (search->others == 0 || search->is_skipping)
        return false;
    bool looks_like_lines = is_plain(search) && search->others > 1;
    if (search->scanned >= window)
        return looks_like_lines || !search->is_style_repeated;
    return state >= STREAM_SILENT && (search->expected != TEXT_RUN_ON || is_plain(search)) &&
           (looks_like_lines || text_is_line_end(bytes.data[bytes.length - 1]));
}

bool line_search_run(struct line_search *search, struct slice bytes, size_t window,
                     const struct frame_output *output, struct line_end *end)
{
    struct slice searched = slice_head(bytes, window);
    for (; search->scanned < searched.length; search->scanned++) {
        struct slice rest = slice_after(searched, search->scanned);
        if (!search->seeks_count && search->expected != TEXT_RUN_ON && !search->follows_object)
            search->scanned += search->seeks_cr ? scan_unprintable(rest) : scan_line_end(rest);
        if (search->scanned == searched.length)
            break;
        enum match match = examine(search, bytes, output, end);
        if (match != MISMATCH)
            return match == MATCH;
    }
    /* If the sender is known to end no lines, a whole object needs no line end to wait for. */
    if (line_search_has_object(search) && search->scanned == bytes.length &&
        (output->state == STREAM_SILENT ||
         (output->state == STREAM_PAUSED && search->expected == TEXT_RUN_ON))) {
        *end = (struct line_end){bytes.length, TEXT_RUN_ON};
        return true;
    }
    if (!gives_up(search, bytes, window, output->state))
        return false;
    *end = first_other_end(search, bytes);
    return true;
}

bool line_search_run_on(const struct line_search *search, struct slice bytes, size_t window,
                        const struct frame_output *output, struct line_end *end)
{
    struct line_search again = {.expected = TEXT_RUN_ON,
                                .opening = search->opening,
                                .allows_quotes = search->scanned < window};
    struct frame_output decided = *output;
    decided.state = STREAM_SILENT;
    /* Only the window counts, so that the answer does not depend on how much more has arrived. */
    return line_search_run(&again, slice_head(bytes, window), window, &decided, end) &&
           end->style == TEXT_RUN_ON;
}
