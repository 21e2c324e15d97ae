#include "base/descriptors.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint64_t shared = UINT64_MAX;
static struct rlimit given; /* set before any thread starts */
static uint64_t in_use[DESCRIPTOR_USE_COUNT];

/* Once there are threads, each doubling of the kernel's table stops them for tens of milliseconds.
 */
static void grow_table(rlim_t limit)
{
    enum { ROOM = 4096 };
    files_close_quietly(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(limit, ROOM) - 1));
}

void descriptors_divide(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    given = limit;
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;

    grow_table(limit.rlim_cur);

    /* For the spool, listeners, databases and whatever is open for a moment. */
    uint64_t held_back = limit.rlim_cur / 8 + 32;
    if (held_back > 1024)
        held_back = 1024;
    pthread_mutex_lock(&mutex);
    shared = limit.rlim_cur > held_back ? limit.rlim_cur - held_back : 1;
    pthread_mutex_unlock(&mutex);
}

void descriptors_restore_limit(void)
{
    if (given.rlim_cur)
        setrlimit(RLIMIT_NOFILE, &given);
}

bool descriptors_take(enum descriptor_use use, bool must)
{
    pthread_mutex_lock(&mutex);
    /* A file can be opened again and a connection cannot, so files get the smaller claim. */
    uint64_t share = use == DESCRIPTORS_FILES ? shared / 2 : shared - shared / 8;
    bool taken = must || (in_use[use] < share &&
                          in_use[DESCRIPTORS_CONNECTIONS] + in_use[DESCRIPTORS_FILES] < shared);
    in_use[use] += taken;
    pthread_mutex_unlock(&mutex);
    return taken;
}

void descriptors_give_back(enum descriptor_use use)
{
    pthread_mutex_lock(&mutex);
    in_use[use]--;
    pthread_mutex_unlock(&mutex);
}

uint64_t descriptors_shared(void)
{
    pthread_mutex_lock(&mutex);
    uint64_t count = shared;
    pthread_mutex_unlock(&mutex);
    return count;
}

bool descriptors_are_scarce(void)
{
    pthread_mutex_lock(&mutex);
    bool scarce = in_use[DESCRIPTORS_CONNECTIONS] + in_use[DESCRIPTORS_FILES] > shared - shared / 4;
    pthread_mutex_unlock(&mutex);
    return scarce;
}
