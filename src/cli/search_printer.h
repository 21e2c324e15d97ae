/* Asks a source what `logpond search` was given, and prints the answer. */
#pragma once

#include "query/answer.h"
#include "query/source.h"
#include "record/format/format.h"

enum search_output {
    OUTPUT_PLAIN, /* a table, or records in a format that has no head */
    OUTPUT_JSON,
    OUTPUT_CSV
};

struct search_request {
    struct statement *statement;
    struct answer_scope scope; /* its `most_rows` limits records too */
    size_t context;
    enum search_output output;
    struct format *format; /* only for records */
    bool marks_matches;
    bool is_count_by;
};

/* Prints its notes on standard error. An answer that damage has made incomplete is printed, and yet
 * the call fails. */
bool search_printer_run(struct source_address address, const struct search_request *request,
                        struct error *error);
