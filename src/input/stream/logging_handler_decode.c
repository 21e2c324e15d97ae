/* Turns what a connection has sent into frames for the intake, and into replies. */
#include "base/loss.h"
#include "base/utf8.h"
#include "input/stream/carry_over.h"
#include "input/stream/foreign_client.h"
#include "input/stream/logging_handler_parts.h"

struct frame_output logging_handler_begin_frames(struct logging_handler *handler)
{
    struct frame_output output =
        intake_begin(handler->source.intake, handler->source.input, handler->origin);
    output.replies = &handler->held_replies;
    return output;
}

void logging_handler_end_frames(struct logging_handler *handler, const struct frame_output *output)
{
    uint32_t records =
        intake_end(handler->source.intake, output, handler->source.input, handler->origin.peer);
    if (records)
        logging_handler_charge(handler, records);
}

void logging_handler_say_goodbye_if_due(struct logging_handler *handler)
{
    if (handler->stage != STAGE_CLOSING || handler->held_replies.length)
        return;
    if (handler->framer.protocol == PROTOCOL_RELP) {
        struct buffer goodbye = {0};
        relp_framing_say_goodbye(&goodbye);
        transport_send(&handler->transport, buffer_slice(&goodbye));
        buffer_free(&goodbye);
    }
    transport_end(&handler->transport);
}

void logging_handler_begin_closing(struct logging_handler *handler)
{
    handler->stage = STAGE_CLOSING;
    logging_handler_say_goodbye_if_due(handler);
}

/* Reports a stream that cannot be read any further, and begins to close it. Returns whether there
 * are replies to wait for. */
static bool close_broken_stream(struct logging_handler *handler, const struct error *error)
{
    logging_handler_report_closing(handler, error->text);
    loss_add(LOSS_BROKEN_STREAM, 1);
    if (handler->held_replies.length)
        logging_handler_begin_closing(handler);
    return handler->held_replies.length > 0;
}

/* Each NUL of UTF-16 would end a record, so a secret would pass the masks letter by letter. */
static bool evades_masks(const struct logging_handler *handler, struct slice plain)
{
    return !handler->framer.passed_foreign_check && intake_masker(handler->source.intake) &&
           utf8_looks_like_utf16(plain) && !protocol_is_binary(protocol_detect(plain));
}

bool logging_handler_cut_frames(struct logging_handler *handler, struct slice plain)
{
    struct error error;
    if (evades_masks(handler, plain)) {
        error_set(&error,
                  "it sends UTF-16, in which masks cannot find secrets; have it send UTF-8");
        return close_broken_stream(handler, &error);
    }
    size_t held_before = handler->framer.unfinished.length;
    size_t replies_before = handler->held_replies.length;
    struct frame_output output = logging_handler_begin_frames(handler);
    bool sound = plain.length ? framer_feed(&handler->framer, plain, &output, &error)
                              : framer_reconsider(&handler->framer, &output, &error);
    if (handler->held_replies.length > replies_before)
        intake_await_sync(&handler->source, handler->held_replies.length - replies_before);
    logging_handler_time_wait(handler, output.batch->run_count > 0);
    logging_handler_end_frames(handler, &output);
    /* A frame has ended, so the time limit for a line end starts anew. */
    if (handler->framer.unfinished.length < held_before + plain.length &&
        !framer_awaits_first_end(&handler->framer))
        reactor_remove(&handler->timer);

    if (!sound)
        return close_broken_stream(handler, &error);
    if (handler->framer.protocol == PROTOCOL_RELP && handler->framer.relp.closed)
        logging_handler_begin_closing(handler);
    return true;
}

static void begin_records(struct logging_handler *handler)
{
    handler->stage = STAGE_RECORDS;
    handler->origin = input_origin(handler->source.input, &handler->greeting.peer, handler->peer);
    if (handler->source.is_tls)
        transport_start_tls(&handler->transport, handler->source.input->tls);
}

/* An HTTP client that sends no TLS to a TLS port gets its answer in plain text. */
static enum match answer_plain_http(struct logging_handler *handler, struct slice bytes,
                                    bool has_ended)
{
    struct buffer answer = {0};
    struct error error;
    enum match http = foreign_client_detect_http(bytes, has_ended ? STREAM_CLOSED : STREAM_PAUSED,
                                                 &answer, &error);
    if (http == MATCH) {
        transport_send(&handler->transport, buffer_slice(&answer));
        logging_handler_begin_closing(handler);
        close_broken_stream(handler, &error);
    }
    buffer_free(&answer);
    return http;
}

bool logging_handler_take_bytes(struct logging_handler *handler, struct slice bytes)
{
    /* A closing connection is still read, since a close on unread bytes destroys the replies. */
    if (handler->stage == STAGE_CLOSING)
        return true;
    if (handler->stage == STAGE_GREETING) {
        bool has_ended = bytes.length == 0;
        enum greeting_result result =
            greeting_feed(&handler->greeting, handler->source.input, &bytes);
        if (result == GREETING_REFUSED)
            greeting_release(&handler->greeting);
        if (result != GREETING_DONE)
            return result == GREETING_UNFINISHED;
        enum match http =
            handler->source.is_tls ? answer_plain_http(handler, bytes, has_ended) : MISMATCH;
        if (http == PARTIAL)
            greeting_hold(&handler->greeting, bytes);
        if (http != MISMATCH)
            return true;
        begin_records(handler);
    }
    bool was_shaking_hands = awaits_handshake(handler);
    struct error error;
    enum tls_status status = transport_decode(&handler->transport, &bytes,
                                              intake_plain_text(handler->source.intake), &error);
    /* A reload may have changed `ca` since the handshake began. */
    if (was_shaking_hands && handler->was_adopted && !awaits_handshake(handler) &&
        !tls_admits(handler->source.input->tls, handler->transport.tls)) {
        logging_handler_report_disallowed(handler, DISALLOWED_BY_CA);
        return false;
    }
    bool goes_on = bytes.length == 0 || logging_handler_cut_frames(handler, bytes);
    greeting_release(&handler->greeting);
    if (status == TLS_FAILED)
        logging_handler_report_closing(handler, error.text);
    handler->has_hung_up |= status == TLS_CLOSED;
    return goes_on && status == TLS_OPEN;
}

void logging_handler_take_unfinished_frame(struct logging_handler *handler)
{
    /* A short last line may have been held back in case it was the start of a greeting. */
    if (handler->greeting.held.length && handler->stage == STAGE_GREETING)
        logging_handler_take_bytes(handler, (struct slice){0});
    if (handler->framer.unfinished.length == 0 && !framer_waits(&handler->framer))
        return;
    struct frame_output output = logging_handler_begin_frames(handler);
    output.state = handler->has_hung_up && !handler->is_interrupted ? STREAM_CLOSED : STREAM_BROKEN;
    struct error error;
    if (!framer_finish(&handler->framer, &output, &error))
        logging_handler_report_closing(handler, error.text);
    logging_handler_end_frames(handler, &output);
    if (framer_runs_together(&handler->framer))
        logging_handler_warn_of_line_ends(handler);
}
