/* Takes records and keeps none. The runner counts them, as for every sink. */
#include <stdlib.h>

#include "sink/sink.h"

struct discard_sink {
    struct sink base;
    struct sink_link *link;
};

static bool discard_write(struct sink *self, const struct record *record, struct error *error)
{
    (void)self, (void)record, (void)error;
    return true;
}

static bool discard_flush(struct sink *self, uint64_t position, struct error *error)
{
    (void)error;
    sink_confirm(CONTAINER_OF(self, struct discard_sink, base)->link, position);
    return true;
}

static void discard_close(struct sink *self)
{
    free(CONTAINER_OF(self, struct discard_sink, base));
}

static const struct sink_ops discard_ops = {
    .write = discard_write,
    .flush = discard_flush,
    .close = discard_close,
};

static struct sink *discard_open(const struct sink_setup *setup, struct error *error)
{
    (void)error;
    struct discard_sink *sink = memory_zeroed(sizeof *sink);
    *sink = (struct discard_sink){.base.ops = &discard_ops, .link = setup->link};
    return &sink->base;
}

const struct sink_type discard_sink_type = {
    .name = "discard",
    .settings = (const struct setting[]){{0}},
    .open = discard_open,
};
