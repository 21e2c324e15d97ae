/* Answers what Elasticsearch's clients ask, or try to set up, before they send. */
#pragma once

#include "input/http/push_protocol.h"

bool bulk_probes_answer(const struct push_probe *probe, struct push_reply *reply);
