/* /api/range: the parameters with which a search gives the same records, whenever it is asked. */
#pragma once

#include "web/web_request.h"

void web_range_answer(struct web_request *request);
