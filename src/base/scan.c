#include "base/scan.h"

#include "base/scan_inline.h"

size_t scan_line_end(struct slice bytes)
{
    return scan_for(SCAN_LINE_END, bytes, false, NULL);
}

size_t scan_unprintable(struct slice bytes)
{
    return scan_for(SCAN_UNPRINTABLE, bytes, false, NULL);
}

size_t scan_json_special(struct slice bytes)
{
    return scan_for(SCAN_QUOTING, bytes, false, NULL);
}
