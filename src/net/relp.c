#include "net/relp.h"

#include <ctype.h>

#include "base/decimal.h"

enum { MOST_DIGITS = 9, LONGEST_COMMAND = 32 };

/* Takes a number off the front. What follows it is left for the caller. */
static enum relp_parse take_number(struct slice *rest, uint32_t *number)
{
    size_t digits = decimal_span(slice_head(*rest, MOST_DIGITS));
    if (digits == rest->length)
        return RELP_UNFINISHED;
    uint64_t value = 0;
    if (!decimal_parse(slice_head(*rest, digits), RELP_LAST_NUMBER, &value))
        return RELP_MALFORMED;
    *number = (uint32_t)value;
    *rest = slice_after(*rest, digits);
    return RELP_PARSED;
}

/* Takes a space, the command and another space. */
static enum relp_parse take_command(struct slice *rest, struct slice *command)
{
    if (rest->data[0] != ' ')
        return RELP_MALFORMED;
    size_t end = 1;
    while (end < rest->length && end <= LONGEST_COMMAND && isalpha((unsigned char)rest->data[end]))
        end++;
    if (end == rest->length)
        return RELP_UNFINISHED;
    *command = slice_between(rest->data + 1, rest->data + end);
    bool ended = rest->data[end] == ' ';
    *rest = slice_after(*rest, end + 1);
    return ended && command->length ? RELP_PARSED : RELP_MALFORMED;
}

enum relp_parse relp_parse_header(struct slice bytes, struct relp_header *header)
{
    struct slice rest = bytes;
    enum relp_parse result = take_number(&rest, &header->number);
    if (result == RELP_PARSED)
        result = take_command(&rest, &header->command);
    if (result == RELP_PARSED)
        result = take_number(&rest, &header->data_length);
    if (result != RELP_PARSED)
        return result;
    bool has_space = rest.data[0] == ' ';
    header->size = bytes.length - rest.length + has_space;
    return has_space || (header->data_length == 0 && rest.data[0] == '\n') ? RELP_PARSED
                                                                           : RELP_MALFORMED;
}

void relp_append_frame(struct buffer *out, uint32_t number, struct slice command, struct slice data)
{
    buffer_append_decimal(out, number);
    buffer_append_byte(out, ' ');
    buffer_append(out, command);
    buffer_append_byte(out, ' ');
    buffer_append_decimal(out, data.length);
    if (data.length)
        buffer_append_byte(out, ' ');
    buffer_append(out, data);
    buffer_append_byte(out, '\n');
}
