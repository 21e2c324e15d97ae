/* The secret that opens the page and the API. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum { WEB_TOKEN_LENGTH = 32 };

struct web_token {
    char text[WEB_TOKEN_LENGTH + 1];
    /* Browsers keep one set of cookies for all ports of a host, so each server needs its own name.
     */
    char cookie_name[24];
};

/* Reads it from the state folder, and makes it first if it is not there. */
bool web_token_load(const char *state_dir, struct web_token *token, struct error *error);

/* Fails if there is a token that web_token_load would refuse. Makes none. */
bool web_token_probe(const char *state_dir, struct error *error);

/* Compares in constant time. */
bool web_token_matches(const struct web_token *token, struct slice offered);
