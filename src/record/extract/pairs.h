/* Reads key=value pairs among other text: logfmt, iptables, FortiGate, Postfix and CEF. */
#pragma once

#include "record/extract/findings.h"

/* Whether the text, which is not empty, has a pair, wanted or not. */
bool pairs_extract(struct slice text, struct findings *findings);
