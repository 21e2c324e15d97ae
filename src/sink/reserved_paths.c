#include "sink/reserved_paths.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct buffer reserved;

void reserved_paths_replace(struct buffer paths)
{
    pthread_mutex_lock(&mutex);
    buffer_free(&reserved);
    reserved = paths;
    pthread_mutex_unlock(&mutex);
}

bool reserved_paths_include(const char *path)
{
    bool found = false;
    pthread_mutex_lock(&mutex);
    for (size_t at = 0, length; !found && at < reserved.length; at += length + 1) {
        length = strlen(reserved.data + at);
        found = strncmp(reserved.data + at, path, length) == 0 &&
                (!path[length] || path[length] == '/');
    }
    pthread_mutex_unlock(&mutex);
    return found;
}
