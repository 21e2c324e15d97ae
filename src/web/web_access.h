/* Checks that a request carries the access token. */
#pragma once

#include "web/web_request.h"

/* Returns whether the request may go on. If not, it has been answered: with a refusal or, if it
 * asked for the page with the token in its address, with a cookie and a redirect to that address
 * without the token. */
bool web_access_admit(struct web_request *request, const char *path);
