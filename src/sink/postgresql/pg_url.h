#pragma once

#include "config/setting.h"
#include "sink/sink_claims.h"

/* For a char * that holds a URL, or libpq's key=value pairs. */
extern const struct setting_type pg_url_setting;

void pg_url_claim_certificates(const char *url, struct sink_claims *claims);
