#include "sink/file/appender.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/thread.h"

struct append {
    int fd;
    const char *path;
    struct buffer lines; /* kept once it is written, to be handed back */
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
    for (size_t i = 0; i < appender->count; i++) {
        struct append *append = &appender->round[i];
        if (!appender->failed && !files_write(append->fd, buffer_slice(&append->lines)))
            appender->failed = !files_explain(&appender->failure, "write to", append->path);
        buffer_clear(&append->lines);
    }
    for (size_t i = appender->count; i < appender->capacity; i++)
        buffer_free(&appender->round[i].lines);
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
    for (size_t i = 0; i < appender->capacity; i++)
        buffer_free(&appender->round[i].lines);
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

void appender_add(struct appender *appender, int fd, const char *path, struct buffer *lines)
{
    if (appender->count == appender->capacity) {
        size_t capacity = 2 * appender->capacity + 1;
        appender->round = memory_resize(appender->round, capacity, sizeof *appender->round);
        while (appender->capacity < capacity)
            appender->round[appender->capacity++] = (struct append){0};
    }
    struct append *append = &appender->round[appender->count++];
    struct buffer spare = append->lines;
    *append = (struct append){fd, path, *lines};
    *lines = spare;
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
