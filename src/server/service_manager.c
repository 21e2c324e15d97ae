#include "server/service_manager.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "build_config.h"

#ifdef HAVE_SYSTEMD
#include "library/systemd.h"

/* Short, since systemd passes every descriptor's name in one variable. */
#define LISTENER_NAME "own"
#define CONNECTION_NAME "peer"

enum { DESCRIPTORS_A_MESSAGE = 250 };

static bool store_is_in_use;

bool service_manager_is_present(void)
{
    return getenv("NOTIFY_SOCKET");
}

void service_manager_notify(const char *format, ...)
{
    char state[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(state, sizeof state, format, arguments);
    va_end(arguments);
    sd_notify(0, state);
}

int64_t service_manager_watchdog(void)
{
    uint64_t limit = 0;
    return sd_watchdog_enabled(0, &limit) > 0 ? (int64_t)limit : NEVER;
}

struct descriptor_list service_manager_take_sockets(struct listeners *listeners)
{
    char **names = NULL;
    int count = sd_listen_fds_with_names(0, &names);
    struct descriptor_list others = {
        memory_resize(NULL, count > 0 ? (size_t)count : 0, sizeof(int)), 0};
    for (int i = 0; i < count; i++) {
        bool was_stored = strcmp(names[i], LISTENER_NAME) == 0;
        bool listens = listeners_inherit(listeners, SD_LISTEN_FDS_START + i,
                                         was_stored ? SOCKET_STORED : SOCKET_ACTIVATED);
        if (!listens)
            others.items[others.count++] = SD_LISTEN_FDS_START + i;
        store_is_in_use |= was_stored || !listens;
        free(names[i]);
    }
    free(names);
    return others;
}

static void store(struct descriptor_list fds, const char *state)
{
    for (size_t at = 0; at < fds.count; at += DESCRIPTORS_A_MESSAGE) {
        size_t count =
            fds.count - at < DESCRIPTORS_A_MESSAGE ? fds.count - at : DESCRIPTORS_A_MESSAGE;
        sd_pid_notify_with_fds(0, 0, state, fds.items + at, (unsigned)count);
    }
}

void service_manager_store(struct descriptor_list listeners, struct descriptor_list connections)
{
    store(listeners, "FDSTORE=1\nFDNAME=" LISTENER_NAME);
    /* A connection that its sender closes meanwhile still has records to be read. */
    store(connections, "FDSTORE=1\nFDPOLL=0\nFDNAME=" CONNECTION_NAME);
}

void service_manager_empty_store(void)
{
    if (!store_is_in_use)
        return;
    sd_notify(0, "FDSTOREREMOVE=1\nFDNAME=" LISTENER_NAME);
    sd_notify(0, "FDSTOREREMOVE=1\nFDNAME=" CONNECTION_NAME);
}

#else

bool service_manager_is_present(void)
{
    return false;
}

void service_manager_notify(const char *format, ...)
{
    (void)format;
}

int64_t service_manager_watchdog(void)
{
    return NEVER;
}

struct descriptor_list service_manager_take_sockets(struct listeners *listeners)
{
    (void)listeners;
    return (struct descriptor_list){0};
}

void service_manager_store(struct descriptor_list listeners, struct descriptor_list connections)
{
    (void)listeners, (void)connections;
}

void service_manager_empty_store(void)
{
}

#endif
