#include "sink/sink_types.h"

#include <errno.h>

#include "base/spelling.h"
#include "build_config.h"

extern const struct sink_type discard_sink_type;
extern const struct sink_type file_sink_type;
extern const struct sink_type http_sink_type;
extern const struct sink_type kafka_sink_type;
extern const struct sink_type postgresql_sink_type;
extern const struct sink_type program_sink_type;
extern const struct sink_type sqlite_sink_type;
extern const struct sink_type store_sink_type;
extern const struct sink_type syslog_sink_type;
extern const struct sink_type terminal_sink_type;

const struct sink_type *const sink_types[] = {
    &terminal_sink_type,
    &file_sink_type,
    &syslog_sink_type,
    &store_sink_type,
    &sqlite_sink_type,
    &program_sink_type,
    &discard_sink_type,
#ifdef HAVE_POSTGRESQL
    &postgresql_sink_type,
#endif
#ifdef HAVE_KAFKA
    &kafka_sink_type,
#endif
#ifdef HAVE_HTTP
    &http_sink_type,
#endif
    NULL,
};

/* The types that a build may leave out. Each name is also that of the type's folder, and of its
 * --without option in configure. */
static const struct optional_type {
    const char *name;
    const char *package;
} optional_types[] = {
    {"postgresql", "libpq-dev"},
    {"kafka", "librdkafka-dev"},
    {"http", "libcurl4-openssl-dev"},
    {0},
};

static void explain_absence(const struct optional_type *type, struct error *error)
{
    error_set(error,
              "this logpond was built without the %s sink; install the package %s, and build it "
              "again without --without-%s",
              type->name, type->package, type->name);
    error->code = ENOTSUP;
}

const struct sink_type *sink_type_find(struct slice name, struct error *error)
{
    struct spelling spelling = spelling_of(name);
    for (const struct sink_type *const *type = sink_types; *type; type++) {
        if (slice_is_keyword(name, (*type)->name))
            return *type;
        spelling_offer(&spelling, (*type)->name);
    }
    for (const struct optional_type *type = optional_types; type->name; type++) {
        if (slice_is_keyword(name, type->name)) {
            explain_absence(type, error);
            return NULL;
        }
    }
    error_set(error, "unknown sink type \"%.*s\"", SLICE_PRINTF(name));
    spelling_advise(&spelling, error);
    return NULL;
}
