/* Takes records and keeps none. The runner counts them, as for every sink. */
#include "sink/sink.h"

static void *discard_open(const struct sink_setup *setup, struct error *error)
{
    (void)error;
    return setup->link;
}

static bool discard_write(void *link, const struct record *record, struct error *error)
{
    (void)link, (void)record, (void)error;
    return true;
}

static bool discard_flush(void *link, uint64_t position, struct error *error)
{
    (void)error;
    sink_confirm(link, position);
    return true;
}

static void discard_close(void *link)
{
    (void)link;
}

const struct sink_type discard_sink_type = {
    .name = "discard",
    .settings = (const struct setting[]){{0}},
    .open = discard_open,
    .write = discard_write,
    .flush = discard_flush,
    .close = discard_close,
};
