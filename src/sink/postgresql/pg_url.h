/* The settings `url` and `password`, which say how to reach PostgreSQL. */
#pragma once

#include "config/setting.h"
#include "sink/sink_claims.h"

struct pg_login {
    char *url;      /* a URL, or libpq's key=value pairs */
    char *password; /* or NULL */
    char *location; /* both as one text, for a source; NULL while there is no URL */
};

/* Both settings take the whole pg_login as their field. */
extern const struct setting_type pg_url_setting;
extern const struct setting_type pg_password_setting;

struct pg_login pg_login_from_location(const char *location);
void pg_login_free(struct pg_login *login);

void pg_url_claim_certificates(const char *url, struct sink_claims *claims);
