/* /api/fields and /api/words: the fields of a query's newest matches, and the words of the
 * language. */
#pragma once

#include "web/web_request.h"

void web_fields_answer(struct web_request *request);
void web_fields_list_words(struct web_request *request);
