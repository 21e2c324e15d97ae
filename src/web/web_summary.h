/* A histogram and the commonest values, from one pass over the matches. */
#pragma once

#include "web/web_request.h"

void web_summary_answer(struct web_request *request);
