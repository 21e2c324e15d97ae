/* The table of the protocols that an HTTP input takes. */
#include "base/memory.h"
#include "input/http/push_protocol.h"

static const struct push_protocol *const protocols[] = {
    &lines_protocol, &bulk_protocol, &journal_protocol, &otlp_protocol, &loki_protocol,
};

const struct push_protocol *push_protocol_find(struct slice path)
{
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        if (protocols[i]->claims(path))
            return protocols[i];
    }
    return NULL;
}

bool push_protocols_answer_probe(const struct push_probe *probe, struct push_reply *reply)
{
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        if (protocols[i]->answer_probe && protocols[i]->answer_probe(probe, reply))
            return true;
    }
    return false;
}
