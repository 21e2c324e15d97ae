/* /api/download: all the records or rows of a query, as JSON lines or CSV. */
#pragma once

#include "web/web_request.h"

void web_download_answer(struct web_request *request);
