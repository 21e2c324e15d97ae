/* The requests that list stored records, with their ids. */
#pragma once

#include "web/web_request.h"

void web_records_list(struct web_request *request);
void web_records_context(struct web_request *request);
