#include "cli/shipper.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/memory.h"
#include "cli/line_queue.h"
#include "sink/runner/sink_link.h"
#include "sink/syslog/syslog_client.h"
#include "sink/syslog/syslog_messages.h"

#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (2 * SECOND)
#define PATIENCE_AFTER_INPUT MINUTE
#define PATIENCE_AFTER_SIGNAL (5 * SECOND)
#define TIME_TO_TAKE_LEAVE SECOND
#define TIME_TO_COUNT (2 * SECOND)

enum input_state {
    INPUT_OPEN,    /* more may be written at any time */
    INPUT_BOUNDED, /* what is left to read is all there will be */
    INPUT_ENDED
};

struct shipper {
    const struct shipment *shipment;
    struct syslog_messages *messages;
    size_t parts_left; /* of the next line to send */
    bool has_split;
    struct line_queue queue;
    enum input_state input;
    bool input_failed;
    bool is_cut_short; /* the input was given up before its end */

    /* Its cancel_fd is a signalfd, so that a signal or the alarm ends any wait of the client's. */
    struct sink_link link;
    bool signalled;

    struct syslog_client *client;
    bool has_connected;
    unsigned failures;  /* since the last delivery */
    bool has_warned;    /* of those failures */
    struct error cause; /* of the last failure */
    int64_t pause;
    int64_t next_attempt;
    int64_t waiting_since; /* the last delivery, or the last moment with nothing to deliver */
};

static bool has_work(const struct shipper *shipper)
{
    return shipper->queue.first < shipper->queue.end || !shipper->has_connected;
}

static bool wants_input(const struct shipper *shipper)
{
    return shipper->input != INPUT_ENDED && line_queue_has_room(&shipper->queue);
}

/* Whether a failure to connect is worth waiting out. */
static bool is_patient(const struct shipper *shipper)
{
    return shipper->has_connected || shipper->shipment->timeout || shipper->input == INPUT_OPEN;
}

static int64_t give_up_time(const struct shipper *shipper)
{
    int64_t patience = shipper->shipment->timeout;
    if (patience == 0)
        patience = shipper->input == INPUT_OPEN ? NEVER : PATIENCE_AFTER_INPUT;
    if (shipper->signalled)
        patience = MIN(patience, PATIENCE_AFTER_SIGNAL);
    return patience == NEVER || !has_work(shipper) ? NEVER : shipper->waiting_since + patience;
}

/* Arranges for SIGALRM at `time`, on the steady clock. NEVER cancels the alarm. */
static void set_alarm(int64_t time)
{
    int64_t delay = time == NEVER ? 0 : time - clock_steady();
    if (time != NEVER && delay <= 0)
        delay = 1;
    struct itimerval timer = {.it_value = {.tv_sec = delay / SECOND, .tv_usec = delay % SECOND}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

/* Returns whether to go on. */
static bool note_failure(struct shipper *shipper, const struct error *cause, struct error *error)
{
    syslog_client_close(shipper->client);
    shipper->client = NULL;
    line_queue_rewind(&shipper->queue);
    shipper->parts_left = 0;

    bool is_relp = endpoint_is_relp(&shipper->shipment->to);
    if (!has_work(shipper) && (is_relp || cause->code == ESHUTDOWN))
        return true; /* nothing is at stake, and the next line connects again */
    if (!is_relp || (!shipper->has_connected && cause->code == EPROTO)) {
        *error = *cause;
        return false;
    }
    shipper->cause = *cause;
    shipper->pause = shipper->failures++ ? MIN(2 * shipper->pause, LONGEST_PAUSE) : FIRST_PAUSE;
    shipper->next_attempt = clock_steady() + shipper->pause;
    /* A first failure to connect may be the end, if the input turns out to be over. */
    bool will_wait = is_patient(shipper) && (shipper->has_connected || shipper->failures > 1);
    if (will_wait && !shipper->has_warned) {
        diag(DIAG_WARNING, "records wait, and will be sent again: %s", cause->text);
        shipper->has_warned = true;
    }
    return true;
}

static bool connect_if_due(struct shipper *shipper, struct error *error)
{
    if (shipper->client || !has_work(shipper) || clock_steady() < shipper->next_attempt)
        return true;
    struct syslog_client_options options = {.to = &shipper->shipment->to,
                                            .tls = shipper->shipment->tls};
    struct error cause;
    set_alarm(give_up_time(shipper));
    shipper->client = syslog_client_open(options, &shipper->link, &cause);
    set_alarm(NEVER);
    shipper->has_connected |= shipper->client != NULL;
    return shipper->client || cause.code == ECANCELED || note_failure(shipper, &cause, error);
}

/* Adds the line, or its next part. Returns whether that was all of it. */
static bool offer_line(struct shipper *shipper, struct queued_line line)
{
    if (shipper->parts_left == 0) {
        struct record record = shipper->shipment->record;
        record.time = line.time;
        record.message = line.text;
        record.position = line.position + 1;
        struct slice text = syslog_messages_format(shipper->messages, &record);
        size_t limit = syslog_client_limit(shipper->client, text, shipper->shipment->max_record);
        if (syslog_messages_fit(text, limit)) {
            syslog_client_add(shipper->client, text, line.position);
            return true;
        }
        shipper->parts_left = syslog_messages_split(shipper->messages, &record, limit);
        if (!shipper->has_split)
            diag(DIAG_WARNING,
                 "a long message goes in parts of up to %zu bytes; if the receiver takes more, "
                 "raise --max-record",
                 limit);
        shipper->has_split = true;
    }
    bool is_last = --shipper->parts_left == 0;
    (is_last ? syslog_client_add : syslog_client_add_part)(
        shipper->client, syslog_messages_next_part(shipper->messages), line.position);
    return is_last;
}

static void offer_lines(struct shipper *shipper)
{
    struct queued_line line;
    while (syslog_client_has_room(shipper->client) && line_queue_peek(&shipper->queue, &line)) {
        if (offer_line(shipper, line))
            line_queue_advance(&shipper->queue);
    }
}

static void note_deliveries(struct shipper *shipper)
{
    uint64_t delivered = sink_confirmed(&shipper->link);
    if (delivered == shipper->queue.first)
        return;
    line_queue_release(&shipper->queue, delivered);
    if (shipper->has_warned)
        diag(DIAG_INFO, "%s takes records again", endpoint_format(&shipper->shipment->to).text);
    shipper->failures = 0;
    shipper->has_warned = false;
    shipper->waiting_since = clock_steady();
}

/*
 * Offers lines last, since the exchange may have made room for them. Any that are added end the
 * next wait at once.
 */
static bool exchange(struct shipper *shipper, struct error *error)
{
    if (!shipper->client)
        return true;
    struct error cause;
    bool sound = syslog_client_exchange(shipper->client, &cause);
    note_deliveries(shipper);
    if (sound)
        offer_lines(shipper);
    return sound || note_failure(shipper, &cause, error);
}

/*
 * Notes that the input will not grow. The shipper may now give up, so it tries the receiver again
 * at once instead of judging by an old failure.
 */
static void bound_input(struct shipper *shipper)
{
    if (shipper->input != INPUT_OPEN)
        return;
    shipper->input = INPUT_BOUNDED;
    shipper->next_attempt = 0;
    if (shipper->shipment->timeout == 0)
        shipper->waiting_since = clock_steady();
}

/* Only the input's own end shows that a line with no newline is whole. */
static void end_input(struct shipper *shipper, bool is_at_end)
{
    if (shipper->input == INPUT_ENDED)
        return;
    bound_input(shipper);
    if (is_at_end)
        line_queue_end_input(&shipper->queue);
    shipper->is_cut_short = !is_at_end;
    shipper->input = INPUT_ENDED;
}

/* After a failure here, the lines before it are still delivered. */
static void read_input(struct shipper *shipper)
{
    char bytes[64 * KIB];
    struct error error;
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    shipper->input_failed =
        got < 0
            ? !error_from_errno(&error, "cannot read standard input")
            : !line_queue_add_lines(&shipper->queue, (struct slice){bytes, (size_t)got}, &error);
    if (shipper->input_failed)
        diag(DIAG_ERROR, "%s", error.text);
    if (shipper->input_failed || got == 0)
        end_input(shipper, !shipper->input_failed);
}

static bool take_signal(struct shipper *shipper, struct error *error)
{
    struct signalfd_siginfo signal;
    if (read(shipper->link.cancel_fd, &signal, sizeof signal) < 0 || signal.ssi_signo == SIGALRM)
        return true;
    if (shipper->signalled)
        return error_set(error, "stopped by a second signal");
    shipper->signalled = true;
    shipper->waiting_since = clock_steady();
    if (shipper->input != INPUT_ENDED)
        diag(DIAG_ERROR, "stopped by SIG%s before the end of the input",
             sigabbrev_np((int)signal.ssi_signo));
    end_input(shipper, false);
    return true;
}

static bool wait_for_events(struct shipper *shipper, struct error *error)
{
    enum { SIGNALS, INPUT, RECEIVER };
    bool reads = wants_input(shipper);
    struct pollfd watched[] = {
        [SIGNALS] = {.fd = shipper->link.cancel_fd, .events = POLLIN},
        /* Even when the input is not being read, poll shows that its writer has closed it. */
        [INPUT] = {.fd = reads || shipper->input == INPUT_OPEN ? STDIN_FILENO : -1,
                   .events = reads ? POLLIN : POLLRDHUP},
        [RECEIVER] = {.fd = -1},
    };
    int64_t now = clock_steady();
    int64_t timeout = has_work(shipper) ? shipper->next_attempt - now : NEVER;
    if (shipper->client)
        watched[RECEIVER] = syslog_client_watch(shipper->client, &timeout);
    timeout = MIN(MIN(timeout, give_up_time(shipper) - now), DAY);
    if (poll(watched, COUNT_OF(watched), timeout > 0 ? (int)(timeout / MILLISECOND) + 1 : 0) < 0)
        return errno == EINTR || error_from_errno(error, "cannot wait for input");

    if (!has_work(shipper))
        shipper->waiting_since = clock_steady();
    /*
     * Signals are handled first, since the same signal may have ended the input's writer within a
     * line.
     */
    if (watched[SIGNALS].revents)
        return take_signal(shipper, error);
    if (watched[INPUT].revents && reads)
        read_input(shipper);
    else if (watched[INPUT].revents)
        bound_input(shipper);
    return true;
}

static bool has_hope(const struct shipper *shipper, struct error *error)
{
    const struct shipment *shipment = shipper->shipment;
    /* Before giving up, the shipper reads what input it can, so that it can count the records. */
    bool is_in_vain = shipper->failures && !is_patient(shipper) && !wants_input(shipper);
    if (!is_in_vain && clock_steady() < give_up_time(shipper))
        return true;
    if (shipper->failures && !shipper->client)
        return error_set(error, "%s", shipper->cause.text);
    return error_set(error, "%s has taken nothing for %" PRId64 " s; see the receiver's log",
                     endpoint_format(&shipment->to).text,
                     (clock_steady() - shipper->waiting_since) / SECOND);
}

static bool deliver_all(struct shipper *shipper, struct error *error)
{
    while (connect_if_due(shipper, error) && exchange(shipper, error)) {
        bool is_empty = shipper->queue.first == shipper->queue.end;
        if (shipper->input == INPUT_ENDED && is_empty &&
            (shipper->has_connected || shipper->signalled))
            return !shipper->client ||
                   syslog_client_end(shipper->client, TIME_TO_TAKE_LEAVE, error);
        if (!has_hope(shipper, error) || !wait_for_events(shipper, error))
            break;
    }
    return false;
}

static bool is_input_a_file(void)
{
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
}

/* Takes the rest of a file through the queue, to count it. Returns whether it came to the end. */
static bool count_rest(struct line_queue *queue)
{
    char bytes[64 * KIB];
    struct error ignored;
    for (int64_t deadline = clock_steady() + TIME_TO_COUNT; clock_steady() < deadline;) {
        ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
        if (got <= 0 || !line_queue_add_lines(queue, (struct slice){bytes, (size_t)got}, &ignored))
            return got == 0;
        line_queue_clear(queue);
    }
    return false;
}

static void report_counts(struct shipper *shipper, bool has_failed)
{
    struct line_queue *queue = &shipper->queue;
    uint64_t gone = queue->first;
    bool is_all = (shipper->input == INPUT_ENDED && !shipper->is_cut_short) ||
                  (!shipper->input_failed && is_input_a_file() && count_rest(queue));
    uint64_t left = queue->end - gone + line_queue_is_mid_line(queue);
    bool is_relp = endpoint_is_relp(&shipper->shipment->to);
    diag(DIAG_ERROR, "%" PRIu64 " %s %s, and %" PRIu64 " %s not%s%s", gone,
         gone == 1 ? "record was" : "records were", is_relp ? "acknowledged" : "sent", left,
         left == 1 ? "record was" : "records were", is_relp ? " acknowledged" : " sent",
         is_all ? "" : "; standard input was not read to its end");
    if (gone && !is_relp && has_failed)
        diag(DIAG_WARNING, "the receiver may have lost some that were sent; only relp:// can tell");
}

static bool catch_signals(struct shipper *shipper, struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGALRM);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* as by nohup */
        sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    shipper->link.cancel_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return shipper->link.cancel_fd >= 0 || error_from_errno(error, "cannot catch signals");
}

bool shipper_run(const struct shipment *shipment)
{
    struct error error;
    struct format *format = memory_checked(format_parse("rfc5424", &error));
    struct syslog_messages_options options = {
        .format = format, .zone = zone_local(), .keeps_newlines = true};
    struct shipper shipper = {.shipment = shipment,
                              .messages = syslog_messages_new(options),
                              .waiting_since = clock_steady()};
    if (shipment->message) {
        line_queue_add(&shipper.queue, slice_from_text(shipment->message));
        shipper.input = INPUT_ENDED;
    } else if (is_input_a_file()) {
        shipper.input = INPUT_BOUNDED;
    }

    bool delivered = catch_signals(&shipper, &error) && deliver_all(&shipper, &error);
    if (!delivered)
        diag(DIAG_ERROR, "%s", error.text);
    if (!delivered || shipper.is_cut_short)
        report_counts(&shipper, !delivered);

    syslog_client_close(shipper.client);
    sink_link_destroy(&shipper.link);
    line_queue_free(&shipper.queue);
    syslog_messages_free(shipper.messages);
    format_free(format);
    return delivered && !shipper.is_cut_short;
}
