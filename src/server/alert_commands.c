/* The server's side of `logpond alert`. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "alert/alert_record.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "server/alert_routes.h"
#include "server/server_parts.h"

#define TEST_PATIENCE (10 * SECOND)
#define TEST_POLL (50 * MILLISECOND)

struct tested_sink {
    size_t index; /* into the delivery's sinks; a reload does not change it */
    uint64_t set_aside_before;
};

/* A test alert on its way to the sinks, and the command that waits to hear of it. */
struct alert_test {
    int fd;
    struct event_handler *timer;
    uint64_t position;
    int64_t deadline;
    size_t count;
    struct tested_sink sinks[];
};

static bool find_alert(const struct configuration *configuration, struct slice name, size_t *index,
                       struct error *error)
{
    return alert_find(configuration->alerts, configuration->alert_count, "the running server", name,
                      index, error);
}

enum control_outcome alert_commands_list(void *context, const char *argument, struct buffer *answer)
{
    (void)argument;
    struct status status = {0};
    survey_take(context, &status);
    if (status.alert_count)
        alert_status_write_text(status.alerts, status.alert_count, ALERT_STATUS_MOST_GROUPS,
                                answer);
    else
        buffer_printf(answer, "there is no [alert] in the configuration\n");
    status_release(&status);
    return CONTROL_DONE;
}

enum control_outcome alert_commands_forget(void *context, const char *argument,
                                           struct buffer *answer)
{
    struct server *server = context;
    const char *end = strchrnul(argument, '\t');
    size_t index;
    struct error error;
    if (!find_alert(server->configuration, slice_between(argument, end), &index, &error)) {
        buffer_printf(answer, "%s\n", error.text);
        return CONTROL_FAILED;
    }
    struct slice *values = NULL;
    size_t count = 0;
    for (const char *at = end; *at; at = end) {
        end = strchrnul(++at, '\t');
        values = memory_resize(values, count + 1, sizeof *values);
        values[count++] = slice_between(at, end);
    }
    alerter_pause(server->alerter);
    size_t forgotten = watch_forget(alerter_watch(server->alerter, index), values, count);
    free(values);
    alerter_save(server->alerter);
    alerter_resume(server->alerter);
    if (forgotten)
        buffer_printf(answer, "forgot %zu group%s\n", forgotten, spelling_plural(forgotten));
    else
        buffer_printf(answer, "the alert knows no group with %s\n",
                      count > 1 ? "all those values; forget one group at a time"
                                : "that value, and no silent one that came that way");
    return forgotten ? CONTROL_DONE : CONTROL_FAILED;
}

void alert_commands_stop(struct server *server)
{
    if (!server->alert_test)
        return;
    reactor_remove(&server->alert_test->timer);
    close(server->alert_test->fd);
    free(server->alert_test);
    server->alert_test = NULL;
}

enum test_outcome { TEST_TAKEN, TEST_FAILED, TEST_PENDING };

static enum test_outcome describe_sink(const struct server *server, const struct tested_sink *sink,
                                       struct buffer *out)
{
    const struct running_sink *running = &server->delivery.sinks[sink->index];
    const char *name = cursor_name(running->cursor);
    struct sink_account account = sink_runner_account(running->runner);
    struct sink_condition condition = sink_runner_condition(running->runner);
    bool has_passed = account.position > server->alert_test->position;
    buffer_printf(out, "sink %s: ", name);
    if (has_passed && account.set_aside == sink->set_aside_before) {
        buffer_printf(out, "took it\n");
        return TEST_TAKEN;
    }
    if (has_passed) {
        buffer_printf(out, "set a record aside; see `logpond refused %s`\n", name);
    } else if (condition.stuck) {
        buffer_printf(out, "is stuck, so the test waits in the spool: ");
        escape_text(out, slice_from_text(condition.last_error.text));
        buffer_append_byte(out, '\n');
    } else {
        buffer_printf(out, "has not confirmed it yet, with %" PRIu64 " record%s waiting\n",
                      account.backlog, spelling_plural(account.backlog));
    }
    return has_passed || condition.stuck ? TEST_FAILED : TEST_PENDING;
}

static void follow_test(void *context)
{
    struct server *server = context;
    struct alert_test *test = server->alert_test;
    struct buffer lines = {0};
    size_t outcomes[TEST_PENDING + 1] = {0};
    for (size_t i = 0; i < test->count; i++)
        outcomes[describe_sink(server, &test->sinks[i], &lines)]++;
    if (outcomes[TEST_PENDING] && clock_steady() < test->deadline) {
        reactor_set_timer(test->timer, TEST_POLL);
    } else {
        struct buffer answer = {0};
        buffer_append(&answer,
                      control_outcome_line(outcomes[TEST_TAKEN] == test->count ? CONTROL_DONE
                                                                               : CONTROL_FAILED));
        buffer_append(&answer, buffer_slice(&lines));
        (void)send(test->fd, answer.data, answer.length, MSG_NOSIGNAL);
        buffer_free(&answer);
        alert_commands_stop(server);
    }
    buffer_free(&lines);
}

static struct alert_test *plan_test(const struct server *server, const struct alert *alert)
{
    const struct configuration *configuration = server->configuration;
    struct alert_test *test =
        memory_zeroed(sizeof *test + configuration->sink_count * sizeof *test->sinks);
    bool *takes = alert_routes_find(configuration, alert);
    for (size_t i = 0; i < configuration->sink_count; i++) {
        for (size_t j = 0; takes[i] && j < server->delivery.count; j++) {
            const struct running_sink *running = &server->delivery.sinks[j];
            if (strcmp(cursor_name(running->cursor), configuration->sinks[i].name) == 0)
                test->sinks[test->count++] =
                    (struct tested_sink){j, sink_runner_account(running->runner).set_aside};
        }
    }
    free(takes);
    return test;
}

bool alert_commands_test(void *context, const char *name, int fd, struct error *error)
{
    struct server *server = context;
    size_t index;
    if (!find_alert(server->configuration, slice_from_text(name), &index, error))
        return false;
    if (server->alert_test)
        return error_set(error, "another test is under way; try again in a few seconds");
    const struct alert *alert = server->configuration->alerts[index];
    struct alert_test *test = plan_test(server, alert);
    struct batch_builder batch = {.is_of_alerts = true};
    alert_record_add_test(&batch, alert);
    bool is_sent = test->count ? spool_append(server->spool, &batch, error) == SPOOL_APPENDED
                               : error_set(error, "no sink takes that alert; add a sink with "
                                                  "match = input = " ALERT_INPUT);
    buffer_free(&batch.bytes);
    if (!is_sent) {
        free(test);
        return false;
    }
    test->fd = fd;
    test->position = batch.first;
    test->deadline = clock_steady() + TEST_PATIENCE;
    test->timer = reactor_on_timer(server->reactor, follow_test, server);
    reactor_set_timer(test->timer, TEST_POLL);
    server->alert_test = test;
    return true;
}
