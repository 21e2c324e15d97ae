#include "sink/file/appender.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/thread.h"

struct append {
    int fd;
    const char *path;
    struct slice lines;
};

struct appender {
    pthread_t thread;
    bool has_thread;
    struct monitor monitor;
    bool busy; /* the rest is then the thread's */
    bool stopping;

    struct append *round;
    size_t count;
    size_t capacity;
    bool failed;
    struct error failure;
};

static void write_round(struct appender *appender)
{
    for (size_t i = 0; i < appender->count && !appender->failed; i++) {
        const struct append *append = &appender->round[i];
        if (!files_write(append->fd, append->lines))
            appender->failed = !files_explain(&appender->failure, "write to", append->path);
    }
    appender->count = 0;
}

static void *run(void *argument)
{
    struct appender *appender = argument;
    monitor_lock(&appender->monitor);
    while (appender->busy || !appender->stopping) {
        if (!appender->busy) {
            monitor_wait(&appender->monitor, NEVER);
            continue;
        }
        monitor_unlock(&appender->monitor);
        write_round(appender);
        monitor_lock(&appender->monitor);
        appender->busy = false;
        monitor_wake(&appender->monitor);
    }
    monitor_unlock(&appender->monitor);
    return NULL;
}

struct appender *appender_new(void)
{
    struct appender *appender = memory_zeroed(sizeof *appender);
    monitor_init(&appender->monitor);
    return appender;
}

void appender_free(struct appender *appender)
{
    monitor_lock(&appender->monitor);
    appender->stopping = true;
    monitor_wake(&appender->monitor);
    monitor_unlock(&appender->monitor);
    if (appender->has_thread)
        pthread_join(appender->thread, NULL);
    free(appender->round);
    monitor_destroy(&appender->monitor);
    free(appender);
}

bool appender_wait(struct appender *appender, struct error *error)
{
    monitor_lock(&appender->monitor);
    while (appender->busy)
        monitor_wait(&appender->monitor, NEVER);
    monitor_unlock(&appender->monitor);
    if (appender->failed)
        *error = appender->failure;
    return !appender->failed;
}

void appender_add(struct appender *appender, int fd, const char *path, struct slice lines)
{
    if (appender->count == appender->capacity) {
        appender->capacity = 2 * appender->capacity + 1;
        appender->round =
            memory_resize(appender->round, appender->capacity, sizeof *appender->round);
    }
    appender->round[appender->count++] = (struct append){fd, path, lines};
}

bool appender_start_round(struct appender *appender, struct error *error)
{
    if (!appender->has_thread)
        appender->has_thread = thread_start(&appender->thread, "appender", run, appender, error);
    if (!appender->has_thread) {
        appender->failed = true;
        appender->failure = *error;
        return false;
    }
    monitor_lock(&appender->monitor);
    appender->busy = true;
    monitor_unlock(&appender->monitor);
    monitor_wake(&appender->monitor);
    return true;
}
