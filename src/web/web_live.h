/* Records as they arrive, as server-sent events, at a pace that a browser can show. */
#pragma once

#include "web/web_request.h"

void web_live_answer(struct web_request *request);
