/* One of the spool's own threads, which sleeps under the spool's monitor. */
#pragma once

#include "spool/spool_internal.h"

struct spool_thread {
    pthread_t id;
    bool is_running; /* only the thread that opens and closes the spool uses it */
    pthread_cond_t wake;
    bool is_stopping;
};

/* Call all of these with no lock. */
void spool_thread_init(struct spool_thread *thread);
void spool_thread_destroy(struct spool_thread *thread);

/* The body is given the spool. */
bool spool_thread_start(struct spool_thread *thread, const char *name, void *(*body)(void *),
                        struct spool *spool, struct error *error);

/* Sets `is_stopping`, and waits for the body to return. Returns false if it was not running. */
bool spool_thread_stop(struct spool_thread *thread, struct spool *spool);
