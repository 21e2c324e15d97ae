/* The requests that give stored records. */
#pragma once

#include "web/web_request.h"

void web_records_list(struct web_request *request);
void web_records_context(struct web_request *request);
void web_records_download(struct web_request *request);
