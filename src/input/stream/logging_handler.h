/* The Logging_Handler: it reads one connection, cuts whole frames, and adds them to the turn's
 * batch. Between reads it holds a buffer only for an unfinished frame or a reply that must wait. */
#pragma once

#include "input/intake.h"

/* The handler takes over the descriptor, and frees itself when the connection ends. */
void logging_handler_start(struct intake *intake, const struct connection_setup *setup);

#define HANDSHAKE_FAILED "the TLS handshake failed: "

/* Tells the operator, now and then, why a connection of any kind was closed. */
void logging_handler_report_closed(const char *peer, struct slice input, const char *prefix,
                                   const char *cause);
