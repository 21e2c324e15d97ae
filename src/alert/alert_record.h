/* Turns a notice into a record for the spool. */
#pragma once

#include "alert/watch.h"
#include "spool/batch.h"

void alert_record_add(struct batch_builder *batch, const struct alert_notice *notice);

/* Adds what the alert would say if it fired, marked as a test. */
void alert_record_add_test(struct batch_builder *batch, const struct alert *alert);
