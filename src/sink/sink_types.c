#include "sink/sink_types.h"

#include "base/spelling.h"

extern const struct sink_type discard_sink_type;
extern const struct sink_type file_sink_type;
extern const struct sink_type sqlite_sink_type;
extern const struct sink_type syslog_sink_type;
extern const struct sink_type terminal_sink_type;

const struct sink_type *const sink_types[] = {
    &terminal_sink_type, &file_sink_type,    &syslog_sink_type,
    &sqlite_sink_type,   &discard_sink_type, NULL,
};

const struct sink_type *sink_type_find(struct slice name, struct error *error)
{
    struct spelling spelling = spelling_of(name);
    for (const struct sink_type *const *type = sink_types; *type; type++) {
        if (slice_is_keyword(name, (*type)->name))
            return *type;
        spelling_offer(&spelling, (*type)->name);
    }
    error_set(error, "unknown sink type \"%.*s\"", SLICE_PRINTF(name));
    spelling_advise(&spelling, error);
    return NULL;
}
