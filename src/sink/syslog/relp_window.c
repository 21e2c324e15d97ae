#include "sink/syslog/relp_window.h"

#include <errno.h>

#include "base/memory.h"

enum { LONGEST_ANSWER = 128 * KIB, LONGEST_QUOTATION = 200 };

bool relp_window_is_full(const struct relp_window *window)
{
    return window->next - window->first == RELP_WINDOW_SIZE;
}

bool relp_window_is_empty(const struct relp_window *window)
{
    return window->next == window->first;
}

uint64_t relp_window_first_end(const struct relp_window *window)
{
    return window->answered_bytes + window->frames[window->first % RELP_WINDOW_SIZE].size;
}

static uint32_t number_of(uint64_t command)
{
    return (uint32_t)(command % RELP_LAST_NUMBER) + 1;
}

void relp_window_add(struct relp_window *window, struct slice command, struct slice data,
                     struct buffer *out)
{
    size_t start = out->length;
    relp_append_frame(out, number_of(window->next), command, data);
    size_t slot = window->next++ % RELP_WINDOW_SIZE;
    window->frames[slot].size = out->length - start;
    window->frames[slot].answered = false;
}

static bool explain_nonsense(struct error *error)
{
    error_set(error, "does not answer in RELP; name a port that speaks it, or another scheme");
    error->code = EPROTO;
    return false;
}

static bool take_answer(struct relp_window *window, const struct relp_header *header,
                        struct slice data, struct error *error)
{
    if (slice_equals(header->command, SLICE("serverclose"))) {
        error_set(error, "ended the session; if that goes on, see the receiver's log");
        error->code = ESHUTDOWN;
        return false;
    }
    if (header->number == 0)
        return true; /* a hint, which needs no action */
    uint32_t offset =
        (header->number + RELP_LAST_NUMBER - number_of(window->first)) % RELP_LAST_NUMBER;
    if (!slice_equals(header->command, SLICE("rsp")) || offset >= window->next - window->first)
        return explain_nonsense(error);
    bool answers_open = window->first + offset == 0;
    if (!slice_starts_with(data, SLICE("200"))) {
        error_set(error, "answered \"%.*s\"; see the receiver's log",
                  SLICE_PRINTF(slice_head(data, LONGEST_QUOTATION)));
        error->code = answers_open ? ECONNREFUSED : EBADMSG;
        return false;
    }
    if (answers_open)
        window->is_peer_logpond =
            memmem(data.data, data.length, RELP_SOFTWARE, strlen(RELP_SOFTWARE));

    window->frames[(window->first + offset) % RELP_WINDOW_SIZE].answered = true;
    while (!relp_window_is_empty(window) &&
           window->frames[window->first % RELP_WINDOW_SIZE].answered)
        window->answered_bytes += window->frames[window->first++ % RELP_WINDOW_SIZE].size;
    return true;
}

bool relp_window_take_answers(struct relp_window *window, struct buffer *heard, struct error *error)
{
    struct slice rest = buffer_slice(heard);
    while (rest.length) {
        struct relp_header header;
        enum relp_parse parse = relp_parse_header(rest, &header);
        if (parse == RELP_UNFINISHED)
            break;
        if (parse == RELP_MALFORMED || header.data_length > LONGEST_ANSWER)
            return explain_nonsense(error);
        size_t end = header.size + header.data_length;
        if (rest.length <= end)
            break;
        if (rest.data[end] != '\n')
            return explain_nonsense(error);
        if (!take_answer(window, &header, slice_after(slice_head(rest, end), header.size), error))
            return false;
        rest = slice_after(rest, end + 1);
    }
    buffer_drop_front(heard, heard->length - rest.length);
    return true;
}
