/* Reads key=value pairs among other text: logfmt, iptables, FortiGate, Postfix and CEF. */
#pragma once

#include "record/extract/findings.h"

/* Whether the text, which is not empty, has a pair, wanted or not. */
bool pairs_extract(struct slice text, struct findings *findings);

/* The member of a JSON message that holds its text, and so its pairs, or NULL. */
const struct field *pairs_find_member(const struct record *record);

/* Reads that member, or else the message, which is not empty. */
bool pairs_extract_from_record(const struct record *record, struct findings *findings);
