/* What the operator is told about a connection. None of it quotes the sender. */
#include "base/diag.h"
#include "base/loss.h"
#include "input/stream/logging_handler_parts.h"

void logging_handler_report_closed(const char *peer, struct slice input, const char *prefix,
                                   const char *cause)
{
    static struct diag_limit limit;
    diag_limited(&limit, DIAG_WARNING, "closed the connection from %s to input \"%.*s\": %s%s",
                 peer, SLICE_PRINTF(input), prefix, cause);
}

void logging_handler_report_closing(const struct logging_handler *handler, const char *cause)
{
    bool is_handshake =
        awaits_handshake(handler) && handler->stage <= STAGE_RECORDS && !handler->is_disallowed;
    logging_handler_report_closed(handler->peer, handler->origin.input,
                                  is_handshake ? HANDSHAKE_FAILED : "", cause);
}

void logging_handler_report_disallowed(const struct logging_handler *handler, const char *cause)
{
    logging_handler_report_closing(handler, cause);
    loss_add(LOSS_NOT_ALLOWED, 1);
}

void logging_handler_warn_of_line_ends(struct logging_handler *handler)
{
    static struct diag_limit limit;
    if (handler->warned_of_line_ends)
        return;
    handler->warned_of_line_ends = true;
    diag_limited(&limit, DIAG_WARNING,
                 "%s sends text but never ends a line, so its records wait for the next one; have "
                 "it end each with a newline (in log4j2's Syslog appender: newLine=\"true\"), or "
                 "use octet counting",
                 handler->peer);
}
