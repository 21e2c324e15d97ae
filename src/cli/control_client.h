/* The commands' side of the control socket. */
#pragma once

#include "cli/command.h"

/* Connects to the server of that state folder, and sends one request. Returns -1 with an error,
 * whose code is ESRCH if no server is running there. */
int control_client_send(const char *state_dir, const char *request, struct error *error);

/* Asks from when a sink lacks records, without blocking, so that a search can run meanwhile. */
struct lag_question {
    int fd;
    int64_t deadline;
};
struct lag_question control_client_ask_lag(const char *state_dir, const char *sink);

/* Ends the question, and waits only if it was asked a moment ago. Gives NEVER if the sink keeps up,
 * or there is no answer for any reason. */
int64_t control_client_take_lag(struct lag_question question);

/*
 * Sends a request and prints the answer: on standard output if it succeeded or `is_report` is set,
 * else on standard error. Sets the error, and prints nothing, if there was no answer.
 */
enum exit_status control_client_ask(const char *state_dir, const char *request, bool is_report,
                                    struct error *error);

/* The whole of a command that only asks: finds the server, asks it, and reports any failure. */
enum exit_status control_client_run(const struct invocation *invocation, const char *request,
                                    bool is_report);
