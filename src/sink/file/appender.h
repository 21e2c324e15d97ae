/* A thread that writes one round of a busy sink's lines while the sink formats the next. The kernel
 * takes about as long to store a line as the sink does to make it. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct appender;

/* Its thread starts with the first round. */
struct appender *appender_new(void);
void appender_free(struct appender *appender);

/* Returns once nothing is being written. After a write has failed, it fails every time. */
bool appender_wait(struct appender *appender, struct error *error);

/* Adds a write to the next round; call appender_wait first. `fd`, `path` and `lines` must stay
 * valid until the next wait. */
void appender_add(struct appender *appender, int fd, const char *path, struct slice lines);

bool appender_start_round(struct appender *appender, struct error *error);
