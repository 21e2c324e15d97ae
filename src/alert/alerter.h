/* Runs the alerts in the server: a thread that feeds them the pipeline's batches, from a cursor of
 * its own. With no alert configured there is neither thread nor cursor.
 *
 * A checkpoint is one batch of the spool, with the notices raised, the state that has changed and
 * the position read. So after any crash, the records that follow the last checkpoint are read
 * again, and raise only what no sink has seen. Only the main thread may call. */
#pragma once

#include "alert/watch.h"
#include "pipeline/pipeline.h"

struct alerter;

/* Borrows its arguments. */
struct alerter *alerter_new(struct spool *spool, struct pipeline *pipeline);

/* Gives the alerts a moment to catch up, and makes a checkpoint. Call it once the inputs have
 * ended, and before spool_finish. Accepts NULL. */
void alerter_free(struct alerter *alerter);

/* The alerter reads and appends nothing between these two calls. The functions below must be called
 * during such a pause, unless they say otherwise. */
void alerter_pause(struct alerter *alerter);
void alerter_resume(struct alerter *alerter);

/* Claims the cursor and starts the thread, so that alerter_configure cannot fail. */
bool alerter_prepare(struct alerter *alerter, struct error *error);

/* Borrows the alerts until the next call. Each keeps the state of an earlier one with the same
 * `query` and `when`, whatever its name. The firing groups of alerts that are gone are resolved. */
void alerter_configure(struct alerter *alerter, struct alert *const *alerts, size_t count);

/* Makes a checkpoint now. */
void alerter_save(struct alerter *alerter);

/* The watch of the alert with that index. */
struct watch *alerter_watch(const struct alerter *alerter, size_t index);

/* Whether any alert's query names ALERT_OWN_INPUT. This needs no pause. */
bool alerter_wants_troubles(const struct alerter *alerter);

/* Feeds a record about a current trouble to the alerts that name ALERT_OWN_INPUT. The record does
 * not enter the spool. */
void alerter_report_trouble(struct alerter *alerter, uint8_t severity, const char *kind,
                            const char *subject, const char *text);
