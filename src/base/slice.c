#include "base/slice.h"

#include <ctype.h>
#include <strings.h>

#include "base/memory.h"

bool slice_is_keyword(struct slice slice, const char *keyword)
{
    return slice.length == strlen(keyword) &&
           (slice.length == 0 || strncasecmp(slice.data, keyword, slice.length) == 0);
}

struct slice slice_trim(struct slice slice)
{
    while (slice.length && isspace((unsigned char)slice.data[0]))
        slice = slice_after(slice, 1);
    while (slice.length && isspace((unsigned char)slice.data[slice.length - 1]))
        slice.length--;
    return slice;
}

static bool parts_items(char byte)
{
    return byte == ',' || isspace((unsigned char)byte);
}

struct slice slice_next_item(struct slice *list)
{
    while (list->length && parts_items(list->data[0]))
        *list = slice_after(*list, 1);
    struct slice item = {list->data, 0};
    while (item.length < list->length && !parts_items(item.data[item.length]))
        item.length++;
    *list = slice_after(*list, item.length);
    return item;
}

char *slice_to_text(struct slice slice)
{
    char *text = memory_zeroed(slice.length + 1);
    if (slice.length)
        memcpy(text, slice.data, slice.length);
    return text;
}
