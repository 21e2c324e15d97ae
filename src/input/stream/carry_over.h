/* Takes a connection through a reload or a restart. It goes on, even in the middle of a frame, only
 * if the new settings would accept it. Else it ends once what the peer had sent has been read.
 *
 * Each call takes a source whose `is_connection` is set, and whose reactor stands still. */
#pragma once

#include "input/listeners.h"
#include "input/stream/greeting.h"
#include "input/stream/logging_handler.h"

#define DISALLOWED_BY_CA "the new ca does not admit it"

/* Decides whether the connection goes on. Call it once the listeners have adopted the new inputs.
 * It closes no source itself, and one that is to end keeps its old input until then. */
void carry_over_judge(struct source *source, const struct listeners *listeners);

/* Gives a connection of any kind its new input and returns NULL, or else returns why it would not
 * be accepted now. `tls` may be NULL. */
const char *carry_over_adopt(struct source *source, const struct listeners *listeners,
                             struct slice input_name, const struct greeting *greeting,
                             const struct tls_session *tls);

/* Appends what the next server needs, if the connection can be kept. Call it after a drain that
 * keeps connections. Once that is stored, carry_over_forget drops the unfinished frame. */
bool carry_over_save(struct source *source, struct buffer *out);
void carry_over_forget(struct source *source);

/* Masks the bytes that the connection holds, as if they were a cut record. */
void carry_over_mask(struct source *source, struct masker *masker);

/* Goes on from what was saved under `input_name`, with the settings of `input` until it is judged.
 * With an `fd` of -1, the connection has ended there. */
void carry_over_restore(struct intake *intake, const struct input *input, struct slice input_name,
                        int fd, struct slice saved);
