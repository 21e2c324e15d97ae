#include "sink/postgresql/pg_targets.h"

#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "library/openssl.h"

#define DEFAULT_TIMEOUT (10 * SECOND)
#define DEFAULT_PORT "5432"

/* libpq merges the URL, the service file and the environment only as it starts to connect. An
 * invalid value makes it stop just after that. */
static PQconninfoOption *merge_options(const char *url)
{
    static const char *const keys[] = {"dbname", "target_session_attrs", NULL};
    PGconn *pq = memory_checked(PQconnectStartParams(keys, (const char *[]){url, "-", NULL}, true));
    PQconninfoOption *options = memory_checked(PQconninfo(pq));
    PQfinish(pq);
    return options;
}

/* Empty if it is not set. */
static const char *value_of(const PQconninfoOption *options, const char *keyword)
{
    while (options->keyword && strcmp(options->keyword, keyword) != 0)
        options++;
    return options->keyword && options->val ? options->val : "";
}

static bool user_has_authorities(void)
{
    char strings[4 * KIB];
    struct passwd entry;
    struct passwd *user = NULL;
    const char *home = getenv("HOME");
    if ((!home || !*home) && getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user) == 0)
        home = user ? user->pw_dir : NULL;
    char *path = memory_printf("%s/.postgresql/root.crt", home ? home : "");
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* Gives the system's file of certificate authorities where libpq would have none, or else NULL.
 * They are of use only with a check of the host's name, since anyone can get a certificate from
 * them. */
static const char *choose_authorities(const PQconninfoOption *options)
{
    const char *named = value_of(options, "sslrootcert");
    bool is_wanted = *named ? strcmp(named, "system") == 0 && PQlibVersion() < 160000
                            : strcmp(value_of(options, "sslmode"), "verify-full") == 0 &&
                                  !user_has_authorities();
    if (!is_wanted)
        return NULL;
    const char *file = getenv(X509_get_default_cert_file_env());
    return file && *file ? file : X509_get_default_cert_file();
}

static void add(struct pg_targets *targets, const char *host, const char *address, const char *port)
{
    targets->items = memory_resize(targets->items, targets->count + 1, sizeof *targets->items);
    targets->items[targets->count++] = (struct pg_target){host ? memory_strdup(host) : NULL,
                                                          address ? memory_strdup(address) : NULL,
                                                          port ? memory_strdup(port) : NULL};
}

/* If the name is a socket's, or is unknown, libpq deals with it. */
static void add_each_address(struct pg_targets *targets, const char *host, const char *port)
{
    struct addrinfo *found = NULL;
    if (host[0] == '/' || host[0] == '@' ||
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0) {
        add(targets, host, NULL, port);
        return;
    }
    for (const struct addrinfo *next = found; next; next = next->ai_next) {
        char address[NI_MAXHOST];
        bool is_known = getnameinfo(next->ai_addr, next->ai_addrlen, address, sizeof address, NULL,
                                    0, NI_NUMERICHOST) == 0;
        add(targets, host, is_known ? address : NULL, port);
    }
    freeaddrinfo(found);
}

/* For the caller to free. Moves on to the next item of the list, or to NULL after the last. */
static char *take_item(const char **list)
{
    struct slice item = {*list, *list ? strcspn(*list, ",") : 0};
    *list = *list && item.data[item.length] ? item.data + item.length + 1 : NULL;
    return slice_to_text(item);
}

/* Fails on lists of unequal length, and on an item that is left to a default only libpq knows. */
static bool add_each_host(struct pg_targets *targets, const PQconninfoOption *options)
{
    const char *hosts = value_of(options, "host");
    const char *addresses = value_of(options, "hostaddr");
    const char *all_ports = value_of(options, "port");
    const char *ports = all_ports;
    bool has_addresses = *addresses;
    bool has_hosts = *hosts;
    bool sound = true;
    while (sound && (has_addresses ? addresses : hosts)) {
        if (!strchr(all_ports, ','))
            ports = all_ports;
        sound = ports && (hosts || !has_hosts);
        char *host = take_item(&hosts);
        char *address = take_item(&addresses);
        char *port = take_item(&ports);
        sound = sound && *(has_addresses ? address : host);
        if (sound && has_addresses)
            add(targets, *host ? host : address, address, *port ? port : DEFAULT_PORT);
        else if (sound)
            add_each_address(targets, host, *port ? port : DEFAULT_PORT);
        free(host);
        free(address);
        free(port);
    }
    return sound && !hosts && !ports;
}

struct pg_targets pg_targets_find(const char *url, const char *password, bool must_take_writes)
{
    PQconninfoOption *options = merge_options(url);
    struct pg_targets targets = {.url = url,
                                 .password = password,
                                 .must_take_writes = must_take_writes,
                                 .timeout = DEFAULT_TIMEOUT,
                                 .authorities = choose_authorities(options)};
    uint64_t seconds;
    if (decimal_parse(slice_from_text(value_of(options, "connect_timeout")), INT32_MAX, &seconds) &&
        seconds)
        targets.timeout = (int64_t)seconds * SECOND;
    if (!add_each_host(&targets, options)) {
        pg_targets_free(&targets);
        add(&targets, NULL, NULL, NULL);
    }
    PQconninfoFree(options);
    return targets;
}

void pg_targets_free(struct pg_targets *targets)
{
    for (size_t i = 0; i < targets->count; i++) {
        free(targets->items[i].host);
        free(targets->items[i].address);
        free(targets->items[i].port);
    }
    free(targets->items);
    targets->items = NULL;
    targets->count = 0;
}

PGconn *pg_targets_dial(const struct pg_targets *targets, const struct pg_target *target)
{
    /* The URL overrules what comes before it, and is overruled by what follows, if not NULL. */
    const char *pairs[][2] = {
        {"fallback_application_name", "logpond"},
        {"target_session_attrs", targets->must_take_writes ? "read-write" : NULL},
        {"keepalives_idle", "120"},
        {"dbname", targets->url},
        {"password", targets->password},
        {"client_encoding", "UTF8"},
        {"host", target->host},
        {"hostaddr", target->address},
        {"port", target->port},
        {"sslrootcert", targets->authorities},
        {"sslmode", targets->authorities ? "verify-full" : NULL},
        {NULL, NULL}};
    const char *keys[COUNT_OF(pairs)];
    const char *values[COUNT_OF(pairs)];
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        keys[i] = pairs[i][0];
        values[i] = pairs[i][1];
    }
    return memory_checked(PQconnectStartParams(keys, values, true));
}
