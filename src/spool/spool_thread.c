#include "spool/spool_thread.h"

void spool_thread_init(struct spool_thread *thread)
{
    *thread = (struct spool_thread){0};
    thread_condition_init(&thread->wake);
}

void spool_thread_destroy(struct spool_thread *thread)
{
    pthread_cond_destroy(&thread->wake);
}

bool spool_thread_start(struct spool_thread *thread, const char *name, void *(*body)(void *),
                        struct spool *spool, struct error *error)
{
    thread->is_running = thread_start(&thread->id, name, body, spool, error);
    return thread->is_running;
}

bool spool_thread_stop(struct spool_thread *thread, struct spool *spool)
{
    if (!thread->is_running)
        return false;
    monitor_lock(&spool->monitor);
    thread->is_stopping = true;
    pthread_cond_broadcast(&thread->wake);
    monitor_unlock(&spool->monitor);
    pthread_join(thread->id, NULL);
    thread->is_running = false;
    return true;
}
