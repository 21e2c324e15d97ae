#include "web/web_job.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/thread.h"

#define BLOCK_SIZE (32 * KIB)

static const struct {
    const char *name;
    size_t most;
} classes[] = {
    [WEB_QUERY] = {"queries", 8},
    [WEB_DOWNLOAD] = {"downloads", 4},
    [WEB_STREAM] = {"live streams", 16},
};

struct web_job {
    LIST_ENTRY(web_job) link;
    struct web_jobs *jobs;
    const struct web_job_type *type;
    void *task;
    pthread_t thread;
    atomic_bool cancelled;

    /* Only the reactor's thread uses these. */
    struct web_request *request; /* NULL once abandoned */
    bool suspended;
    struct buffer sending;
    size_t sent; /* of `sending` */

    /* The monitor guards these. */
    struct monitor monitor;
    struct buffer queued;
    bool finished;
    bool failed; /* these two do not change once it has finished */
    struct error error;
};

struct web_jobs {
    LIST_HEAD(, web_job) all;
    size_t counts[COUNT_OF(classes)];
    reactor_callback *on_resume;
    void *context;
    int wake_fd; /* the jobs' threads write to it when they have text or have finished */
    /* libmicrohttpd does not watch a suspended connection. This epoll set watches `wake_fd`, and
     * each client for a hang-up, which unread bytes would hide from the reactor. */
    int epoll_fd;
    struct event_handler *on_event;
};

static void cancel(struct web_job *job)
{
    monitor_lock(&job->monitor);
    job->cancelled = true;
    monitor_wake(&job->monitor);
    monitor_unlock(&job->monitor);
    if (job->type->interrupt)
        job->type->interrupt(job->task);
}

static void suspend(struct web_job *job)
{
    MHD_suspend_connection(job->request->connection);
    job->suspended = true;
}

static void resume(struct web_job *job)
{
    if (job->suspended)
        MHD_resume_connection(job->request->connection);
    job->suspended = false;
}

static void free_job(struct web_job *job)
{
    job->type->release(job->task);
    monitor_destroy(&job->monitor);
    buffer_free(&job->queued);
    buffer_free(&job->sending);
    free(job);
}

static void reap(struct web_job *job)
{
    pthread_join(job->thread, NULL);
    LIST_REMOVE(job, link);
    job->jobs->counts[job->type->class]--;
    free_job(job);
}

enum progress { WORKING, HAS_TEXT, FINISHED };

static enum progress collect(struct web_job *job)
{
    if (job->request && job->sent < job->sending.length)
        return HAS_TEXT;
    monitor_lock(&job->monitor);
    struct buffer emptied = {job->sending.data, 0, job->sending.capacity};
    job->sending = job->queued;
    job->queued = emptied;
    job->sent = 0;
    bool finished = job->finished;
    monitor_wake(&job->monitor);
    monitor_unlock(&job->monitor);
    if (job->request && job->sending.length)
        return HAS_TEXT;
    return finished ? FINISHED : WORKING;
}

static void on_event(void *context)
{
    struct web_jobs *jobs = context;
    struct epoll_event events[16];
    int count = epoll_wait(jobs->epoll_fd, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            cancel(events[i].data.ptr);
        else
            eventfd_read(jobs->wake_fd, &(eventfd_t){0});
    }
    for (struct web_job *job = LIST_FIRST(&jobs->all), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        enum progress progress = collect(job);
        if (!job->request && progress == FINISHED)
            reap(job);
        else if (progress != WORKING)
            resume(job);
    }
    jobs->on_resume(jobs->context);
}

struct web_jobs *web_jobs_new(struct reactor *reactor, reactor_callback *on_resume, void *context,
                              struct error *error)
{
    struct web_jobs *jobs = memory_zeroed(sizeof *jobs);
    jobs->on_resume = on_resume;
    jobs->context = context;
    jobs->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    jobs->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (jobs->wake_fd < 0 || jobs->epoll_fd < 0 ||
        epoll_ctl(jobs->epoll_fd, EPOLL_CTL_ADD, jobs->wake_fd,
                  &(struct epoll_event){.events = EPOLLIN}) != 0) {
        error_from_errno(error, "cannot start the web server");
        web_jobs_free(jobs);
        return NULL;
    }
    jobs->on_event = reactor_on_input(reactor, jobs->epoll_fd, on_event, jobs);
    return jobs;
}

void web_jobs_cancel(struct web_jobs *jobs)
{
    struct web_job *job;
    LIST_FOREACH (job, &jobs->all, link) {
        cancel(job);
        resume(job);
    }
}

void web_jobs_free(struct web_jobs *jobs)
{
    if (!jobs)
        return;
    for (struct web_job *job = LIST_FIRST(&jobs->all), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        reap(job);
    }
    reactor_remove(&jobs->on_event);
    files_close_quietly(jobs->epoll_fd);
    files_close_quietly(jobs->wake_fd);
    free(jobs);
}

static void *work(void *argument)
{
    struct web_job *job = argument;
    bool done = job->type->run(job->task, job, &job->error);
    monitor_lock(&job->monitor);
    job->failed = !done;
    job->finished = true;
    monitor_unlock(&job->monitor);
    eventfd_write(job->jobs->wake_fd, 1);
    return NULL;
}

static bool launch(struct web_job *job, struct error *error)
{
    struct web_jobs *jobs = job->jobs;
    enum web_job_class class = job->type->class;
    if (jobs->counts[class] == classes[class].most)
        return error_set(error, "there are %zu %s already; try again when one has ended",
                         classes[class].most, classes[class].name);
    struct epoll_event hang_up = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = job};
    if (epoll_ctl(jobs->epoll_fd, EPOLL_CTL_ADD, job->request->fd, &hang_up) != 0)
        return error_from_errno(error, "cannot watch the connection");
    if (!thread_start(&job->thread, "web", work, job, error)) {
        epoll_ctl(jobs->epoll_fd, EPOLL_CTL_DEL, job->request->fd, NULL);
        return false;
    }
    LIST_INSERT_HEAD(&jobs->all, job, link);
    jobs->counts[class]++;
    return true;
}

void web_job_start(struct web_request *request, const struct web_job_type *type, void *task)
{
    struct web_job *job = memory_zeroed(sizeof *job);
    job->jobs = request->jobs;
    job->request = request;
    job->type = type;
    job->task = task;
    monitor_init(&job->monitor);
    struct error error;
    if (launch(job, &error)) {
        request->job = job;
        suspend(job);
    } else {
        web_request_refuse(request, WEB_BUSY, error.text);
        free_job(job);
    }
}

static ssize_t read_answer(void *context, uint64_t offset, char *into, size_t room)
{
    (void)offset;
    struct web_job *job = context;
    if (job->cancelled)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    enum progress progress = collect(job);
    if (progress == FINISHED)
        return job->failed ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
    if (progress == WORKING) {
        suspend(job); /* or the library would ask again at once */
        return 0;
    }
    size_t count = MIN(room, job->sending.length - job->sent);
    memcpy(into, job->sending.data + job->sent, count);
    job->sent += count;
    return (ssize_t)count;
}

void web_job_answer(struct web_job *job)
{
    if (collect(job) == FINISHED && job->failed) {
        /* A sink makes its store or database a moment after the server starts. */
        web_request_refuse(job->request, job->error.code == ENOENT ? WEB_BUSY : WEB_FAILED,
                           job->error.text);
        return;
    }
    struct MHD_Response *response = memory_checked(
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_SIZE, read_answer, job, NULL));
    MHD_add_response_header(response, "X-Accel-Buffering", "no"); /* for nginx */
    if (job->type->disposition)
        MHD_add_response_header(response, "Content-Disposition", job->type->disposition);
    web_request_respond(job->request, MHD_HTTP_OK, job->type->content_type, response);
}

void web_job_abandon(struct web_job *job)
{
    epoll_ctl(job->jobs->epoll_fd, EPOLL_CTL_DEL, job->request->fd, NULL);
    job->request = NULL;
    cancel(job);
    if (collect(job) == FINISHED)
        reap(job);
}

bool web_job_send(struct web_job *job, struct buffer *text, struct error *error)
{
    if (text->length) {
        monitor_lock(&job->monitor);
        while (job->queued.length && !job->cancelled)
            monitor_wait(&job->monitor, NEVER);
        struct buffer emptied = {job->queued.data, 0, job->queued.capacity};
        job->queued = *text;
        *text = emptied;
        monitor_unlock(&job->monitor);
        eventfd_write(job->jobs->wake_fd, 1);
    }
    return !job->cancelled || error_set(error, "the client has left");
}

const atomic_bool *web_job_cancellation(const struct web_job *job)
{
    return &job->cancelled;
}
