#include "input/input.h"

#include <inttypes.h>

#include "base/diag.h"
#include "base/memory.h"
#include "record/zone.h"

const struct setting input_settings[] = {
    {.key = "listen",
     .type = &setting_endpoints,
     .offset = offsetof(struct input, listen),
     .example = "tcp://127.0.0.1:10000",
     .schemes = SCHEME_BIT(SCHEME_TCP) | SCHEME_BIT(SCHEME_UDP),
     .doc = "Addresses to listen on, parted by spaces. Port 0 picks a free port."},
    {.key = "max-record",
     .type = &setting_size,
     .offset = offsetof(struct input, max_record),
     .initial = "1M",
     .min = 64,
     .max = 16 * MIB,
     .doc = "Longest record kept whole. A longer one is cut, marked and counted."},
    {0},
};

struct origin input_origin(const struct input *input, struct slice peer)
{
    /* The zone goes by name, so that a backlog reads the same if the server's own changes. */
    return (struct origin){.peer = peer,
                           .input = slice_from_text(input->name),
                           .zone = slice_from_text(zone_name(zone_local()))};
}

void input_report_cut(const struct input *input, struct slice peer)
{
    static struct diag_limit limit;
    diag_limited(&limit, DIAG_WARNING,
                 "a record from %.*s was cut at %" PRIu64
                 " bytes; raise max-record in [input %s] to keep such records whole",
                 SLICE_PRINTF(peer), input->max_record, input->name);
}
