/* Answers that take time. Each is made by a thread of its own, and reaches the reactor through a
 * bounded buffer. The connection is suspended while that is empty, and the job is cancelled as soon
 * as the client leaves. Only the last two calls here are for the job's thread. */
#pragma once

#include <stdatomic.h>

#include "web/web_request.h"

/* Each class has its own limit, so that long jobs cannot crowd out short ones. */
enum web_job_class { WEB_QUERY, WEB_DOWNLOAD, WEB_STREAM };

struct web_job_type {
    enum web_job_class class;
    const char *content_type;
    const char *disposition; /* optional */
    /* A failure before anything is sent becomes the answer. A later one cuts the answer off. */
    bool (*run)(void *task, struct web_job *job, struct error *error);
    void (*interrupt)(void *task); /* optional: on the reactor, wakes a run that is cancelled */
    void (*release)(void *task);
};

struct web_jobs;

/* `on_resume` must make libmicrohttpd look at its connections. */
struct web_jobs *web_jobs_new(struct reactor *reactor, reactor_callback *on_resume, void *context,
                              struct error *error);

/* Cancels them all, and leaves no connection suspended or about to be. */
void web_jobs_cancel(struct web_jobs *jobs);

/* Waits for the threads. Every job must have been abandoned. Accepts NULL. */
void web_jobs_free(struct web_jobs *jobs);

/* Takes over the task. Refuses the request if there are too many jobs of that class. */
void web_job_start(struct web_request *request, const struct web_job_type *type, void *task);

/* Call this when the request is resumed, which is once the job has text or has finished. */
void web_job_answer(struct web_job *job);

/* The request is over. The job is cancelled, and is freed when its thread has ended. */
void web_job_abandon(struct web_job *job);

/* Waits for room, and moves `text` to the client. Fails if the job is cancelled. */
bool web_job_send(struct web_job *job, struct buffer *text, struct error *error);

const atomic_bool *web_job_cancellation(const struct web_job *job);
