/* Turns the lines of one file into records, in order. It reads what an input would, and fills in
 * what a file can tell beyond that. */
#pragma once

#include "import/import_options.h"
#include "record/origin.h"
#include "record/record.h"
#include "record/time/timestamp.h"

struct line_parser;

/* Borrows the options and the path. The file was last written at `age`. */
struct line_parser *line_parser_new(const struct import_options *options, const char *path,
                                    int64_t age);
void line_parser_free(struct line_parser *parser);

/* Shows the parser a line in advance, so that it learns whether a syslog daemon wrote the file. */
void line_parser_study(struct line_parser *parser, struct slice line);

/* Says that the next lines are from about then, which gives them their year. */
void line_parser_expect(struct line_parser *parser, int64_t time);

/* Gives the time of the line before, for an import that goes on within a file. */
void line_parser_resume(struct line_parser *parser, int64_t time);

const struct timestamp_reader *line_parser_times(const struct line_parser *parser);

/* The record is valid while the text is, until the next call. */
void line_parser_parse(struct line_parser *parser, struct frame text, struct record *record);
