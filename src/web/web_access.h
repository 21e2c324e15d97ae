/* Asks a request for the token. */
#pragma once

#include "web/web_request.h"

/* Returns whether the request may go on. If not it has been answered: with a refusal, or if it
 * brought the token to the page, with a cookie and the same address without it. */
bool web_access_admit(struct web_request *request, const char *path);
