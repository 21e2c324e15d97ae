/* Reads the API's parameters. Each call leaves its value alone if the parameter is absent, and for
 * a mistake answers the request and returns false. */
#pragma once

#include "query/statement.h"
#include "record/time/zone.h"
#include "web/web_request.h"

/* Refuses an unknown parameter. A misspelt one would count as absent, and widen the answer. */
bool web_parameters_are_known(struct web_request *request);

bool web_parameters_number(struct web_request *request, const char *name, int64_t least,
                           int64_t most, int64_t *number);
bool web_parameters_time(struct web_request *request, const char *name, const struct zone *zone,
                         int64_t now, int64_t *time);
bool web_parameters_duration(struct web_request *request, const char *name, int64_t most,
                             int64_t *duration);

/* Reads "zone": a place or an offset, and after a comma perhaps another to fall back on. */
bool web_parameters_zone(struct web_request *request, const struct zone **zone);

/* For a parameter that is one of two words. */
bool web_parameters_either(struct web_request *request, const char *name, const char *first,
                           const char *second, bool *is_second);

typedef struct statement *statement_parser(const char *text, size_t *column, struct error *error);

/* Reads "filter", and gives a statement even if that is absent. It is for the caller to free. */
bool web_parameters_statement(struct web_request *request, statement_parser *parse,
                              struct statement **statement);
