/* Each test becomes a condition for rows that are not odd (see PG_ROWS_ODD_SQL). Where SQL
 * cannot tell, the condition is the constant `guess`: true for PG_POSSIBLE, and false for
 * PG_CERTAIN. A `not` inverts the guess. Text is compared under the collation "C", which folds
 * only ASCII, as filters do. */
#include "sink/postgresql/pg_filter.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/memory.h"
#include "record/filter/filter_fragments.h"
#include "record/priority.h"
#include "record/time/calendar.h"
#include "sink/postgresql/pg_rows.h"
#include "sink/postgresql/pg_words.h"

/* Beyond these, a test is left to the filter. */
enum { MOST_VALUES = 2000, LONGEST_TEXT = 4 * KIB, LONGEST_NUMBER = 100 };

struct translation {
    struct pg_statement *statement;
    struct buffer *sql;
    size_t first_value; /* values are counted from here, so that a condition is always the same */
    bool is_exact;
};

void pg_statement_free(struct pg_statement *statement)
{
    for (size_t i = 0; i < statement->value_count; i++)
        free(statement->values[i]);
    free((void *)statement->values);
    buffer_free(&statement->sql);
    *statement = (struct pg_statement){0};
}

void pg_filter_append_time(struct pg_statement *statement, int64_t time)
{
    if (!calendar_is_in_range(time)) {
        buffer_printf(&statement->sql, "timestamptz '%sinfinity'", time < 0 ? "-" : "");
        return;
    }
    struct civil_time civil = calendar_from_time(time);
    buffer_printf(&statement->sql, "timestamptz '%04d-%02d-%02d %02d:%02d:%02d.%06d+00'",
                  civil.year, civil.month, civil.day, civil.hour, civil.minute, civil.second,
                  civil.microsecond);
}

void pg_filter_append_range(struct pg_statement *statement, const char *column,
                            struct time_range range)
{
    if (range.since > CALENDAR_EARLIEST) {
        buffer_printf(&statement->sql, " AND %s >= ", column);
        pg_filter_append_time(statement, range.since);
    }
    if (range.until <= CALENDAR_LATEST) {
        buffer_printf(&statement->sql, " AND %s < ", column);
        pg_filter_append_time(statement, range.until);
    }
}

/* Adds a parameter and gives its number. Gives 0 for text that PostgreSQL would refuse, or that
 * exceeds the limits above. */
static size_t add_value(const struct translation *out, struct slice text)
{
    struct pg_statement *statement = out->statement;
    struct buffer valid = {0};
    escape_binary(&valid, text);
    bool fits = valid.length == text.length && text.length <= LONGEST_TEXT &&
                statement->value_count - out->first_value < MOST_VALUES;
    buffer_free(&valid);
    if (!fits)
        return 0;
    statement->values = (char **)memory_resize((void *)statement->values,
                                               statement->value_count + 2, sizeof(char *));
    statement->values[statement->value_count++] = slice_to_text(text);
    statement->values[statement->value_count] = NULL;
    return statement->value_count;
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static const char *operator_of(enum filter_relation relation)
{
    static const char *const operators[] = {[FILTER_LESS] = "<",
                                            [FILTER_EQUAL] = "=",
                                            [FILTER_GREATER] = ">",
                                            [FILTER_AT_MOST] = "<=",
                                            [FILTER_AT_LEAST] = ">="};
    return operators[relation];
}

/* The functions from here on return false if they can say nothing of any row. The caller then takes
 * back what they appended. `value` is SQL for the text that is tested, and is never NULL. */

static bool compare_text(struct translation *out, const char *value, const char *operator,
                         struct slice text, bool ignores_case)
{
    size_t number = add_value(out, text);
    const char *fold = ignores_case ? "lower" : "";
    buffer_printf(out->sql, "%s(%s COLLATE \"C\") %s %s($%zu COLLATE \"C\")", fold, value, operator,
                  fold, number);
    return number;
}

/* LIKE has no sets, so all from the first set on is taken for a star. */
static bool compare_glob(struct translation *out, const char *value, const struct filter_node *test,
                         bool guess)
{
    struct buffer like = {0};
    const char *at = test->text;
    for (; *at && *at != '['; at++) {
        if (*at == '*' || *at == '?') {
            buffer_append_byte(&like, *at == '*' ? '%' : '_');
            continue;
        }
        at += at[0] == '\\' && at[1] && strchr("*?[]\\\"'", at[1]);
        buffer_printf(&like, strchr("%_\\", *at) ? "\\%c" : "%c", *at);
    }
    if (*at) {
        buffer_append_byte(&like, '%');
        out->is_exact = false;
    }
    buffer_printf(out->sql, "%s <> '' AND ", value);
    bool narrows = (guess || !*at) &&
                   compare_text(out, value, "LIKE", buffer_slice(&like), test->ignores_case);
    buffer_free(&like);
    return narrows;
}

static bool compare_number(struct translation *out, const char *value,
                           const struct filter_node *test, bool guess)
{
    if (test->text_length > LONGEST_NUMBER || strpbrk(test->text, "eE"))
        return false;
    size_t number = add_value(out, filter_node_text(test));
    buffer_printf(out->sql,
                  "CASE WHEN %s = '' THEN false WHEN %s ~ '^-?[0-9]{1,30}([.][0-9]{1,30})?$'"
                  " THEN %s::numeric %s $%zu::numeric ELSE %s END",
                  value, value, value, operator_of(test->relation), number, truth(guess));
    return number;
}

/* An IPv4 address has one spelling without a colon, which starts with the network's whole bytes. */
static bool compare_network(struct translation *out, const char *value,
                            const struct network *network, bool guess)
{
    enum { IPV4_START = 12 };
    struct address any_ipv4 = address_from_ipv4("\0\0\0");
    unsigned bytes = network->prefix_bits / 8;
    if (bytes <= IPV4_START || memcmp(network->address.bytes, any_ipv4.bytes, IPV4_START) != 0 ||
        (network->prefix_bits % 8 && !guess))
        return false;
    out->is_exact &= network->prefix_bits % 8 == 0;
    buffer_printf(out->sql, "CASE WHEN strpos(%s, ':') > 0 THEN %s ELSE %s || '.' LIKE '", value,
                  truth(guess), value);
    for (unsigned i = IPV4_START; i < bytes; i++)
        buffer_printf(out->sql, "%u.", network->address.bytes[i]);
    buffer_printf(out->sql, "%%' END");
    return true;
}

static bool find_in_any_case(struct translation *out, const char *value, struct slice words)
{
    struct buffer pattern = {0};
    pg_words_pattern(words, &pattern);
    size_t number = add_value(out, buffer_slice(&pattern));
    buffer_free(&pattern);
    buffer_printf(out->sql, "%s COLLATE \"C\" ~ $%zu", value, number);
    return number;
}

/* PostgreSQL's patterns are not PCRE2's, so it only looks for text that a match must have. */
static bool find_fragments(struct translation *out, const char *value,
                           const struct filter_node *test)
{
    struct buffer fragments = {0};
    bool ignores_case = filter_fragments_list(test, &fragments);
    struct slice rest = buffer_slice(&fragments);
    bool narrows = true;
    buffer_printf(out->sql, "true");
    for (struct slice fragment; narrows && (fragment = slice_next_item(&rest)).length;) {
        buffer_printf(out->sql, " AND ");
        char *like = memory_printf("%%%.*s%%", SLICE_PRINTF(fragment));
        for (char *at = like; ignores_case && *at; at++)
            *at = (char)tolower((unsigned char)*at);
        narrows = ignores_case
                      ? find_in_any_case(out, value, (struct slice){like + 1, fragment.length})
                      : compare_text(out, value, "LIKE", slice_from_text(like), false);
        free(like);
    }
    buffer_free(&fragments);
    out->is_exact = false;
    return narrows;
}

static bool compare_value(struct translation *out, const char *value,
                          const struct filter_node *test, bool guess)
{
    switch (test->kind) {
    case FILTER_TEXT:
        return compare_text(out, value, "=", filter_node_text(test), test->ignores_case);
    case FILTER_GLOB:
        return compare_glob(out, value, test, guess);
    case FILTER_REGEX:
        return guess && find_fragments(out, value, test);
    case FILTER_NUMBER:
        return compare_number(out, value, test, guess);
    case FILTER_NETWORK:
        /* Only a peer is sure to be an address, if it starts like one. */
        out->is_exact &= test->property.kind == PROPERTY_PEER;
        return (guess || test->property.kind == PROPERTY_PEER) &&
               compare_network(out, value, &test->network, guess);
    default:
        return false;
    }
}

static bool test_column(struct translation *out, const struct filter_node *test, bool guess)
{
    char *value = memory_printf("coalesce(%s, '')", property_name(test->property.kind));
    bool narrows = compare_value(out, value, test, guess);
    free(value);
    return narrows;
}

/* jsonb spells a container in its own way. A lone star also passes an object, whose members have
 * keys that start with the object's. */
static bool test_field(struct translation *out, const struct filter_node *test, bool guess)
{
    size_t key = add_value(out, test->property.key);
    buffer_printf(out->sql, "CASE WHEN jsonb_typeof(fields -> $%zu) IN ('array', 'object', 'null')",
                  key);
    buffer_printf(out->sql, " THEN %s", truth(guess));
    if (test->kind == FILTER_GLOB && strcmp(test->text, "*") == 0)
        buffer_printf(out->sql,
                      " WHEN fields IS NULL THEN false WHEN EXISTS (SELECT FROM"
                      " jsonb_object_keys(fields) key WHERE starts_with(key, $%zu || '.'))"
                      " THEN true",
                      key);
    buffer_printf(out->sql, " ELSE ");
    char *value = memory_printf("coalesce(fields ->> $%zu, '')", key);
    bool narrows = key && compare_value(out, value, test, guess);
    buffer_printf(out->sql, " END");
    free(value);
    return narrows;
}

static bool test_priority(struct translation *out, const struct filter_node *test)
{
    bool is_severity = test->property.kind == PROPERTY_SEVERITY;
    struct slice (*name_of)(uint8_t) =
        is_severity ? priority_severity_name : priority_facility_name;
    buffer_printf(out->sql, "coalesce(%s, '%.*s') = ANY ('{", property_name(test->property.kind),
                  SLICE_PRINTF(name_of(is_severity ? SEVERITY_NOTICE : FACILITY_USER)));
    const char *joint = "";
    for (unsigned i = 0; i < (is_severity ? SEVERITY_COUNT : FACILITY_COUNT); i++) {
        if (test->priorities >> i & 1) {
            buffer_printf(out->sql, "%s%.*s", joint, SLICE_PRINTF(name_of((uint8_t)i)));
            joint = ",";
        }
    }
    buffer_printf(out->sql, "}')");
    return true;
}

/* The quick test comes first, unless the message may be a JSON object that has escapes. */
static bool test_words(struct translation *out, const struct filter_node *test)
{
    const char *message = "coalesce(message, '')";
    out->is_exact = false;
    struct buffer like = {0};
    pg_words_like(filter_node_text(test), &like);
    buffer_printf(out->sql,
                  "((ascii(%s) NOT BETWEEN 33 AND 122 OR ascii(%s) = 64) AND"
                  " strpos(%s, chr(92)) > 0 OR ",
                  message, message, message);
    bool narrows = compare_text(out, message, "LIKE", buffer_slice(&like), true);
    buffer_free(&like);
    buffer_printf(out->sql, ") AND ");
    narrows = narrows && find_in_any_case(out, message, filter_node_text(test));
    buffer_printf(out->sql, " OR fields IS NOT NULL AND ");
    return narrows && find_in_any_case(out, "fields::text", filter_node_text(test));
}

static bool run_test(struct translation *out, const struct filter_node *test, bool guess)
{
    switch (test->kind) {
    case FILTER_WORDS:
        return guess && test_words(out, test);
    case FILTER_PRIORITY:
        return test_priority(out, test);
    case FILTER_TIME:
        buffer_printf(out->sql, "%s %s ", property_name(test->property.kind),
                      operator_of(test->relation));
        pg_filter_append_time(out->statement, test->time);
        return calendar_is_in_range(test->time);
    default:
        return test->property.kind == PROPERTY_FIELD ? test_field(out, test, guess)
                                                     : test_column(out, test, guess);
    }
}

static void translate(struct translation *out, const struct filter_node *node, bool guess)
{
    buffer_printf(out->sql, node->kind == FILTER_NOT ? "(NOT " : "(");
    size_t start = out->sql->length;
    for (const struct filter_node *operand = node->operands; operand; operand = operand->next) {
        translate(out, operand, guess != (node->kind == FILTER_NOT));
        if (operand->next)
            buffer_printf(out->sql, node->kind == FILTER_AND ? " AND " : " OR ");
    }
    if (!node->operands && !run_test(out, node, guess)) {
        out->sql->length = start;
        buffer_printf(out->sql, "%s", truth(guess));
        out->is_exact = false;
    }
    buffer_append_byte(out->sql, ')');
}

bool pg_filter_append(struct pg_statement *statement, const struct query *query,
                      enum pg_rows_wanted wanted)
{
    struct translation out = {statement, &statement->sql, statement->value_count, true};
    bool guess = wanted == PG_POSSIBLE;
    buffer_printf(out.sql, "(true");
    if (query->host.length) {
        struct filter_node host = {.kind = FILTER_TEXT,
                                   .property.kind = PROPERTY_HOST,
                                   .ignores_case = true,
                                   .text = (char *)query->host.data,
                                   .text_length = query->host.length};
        buffer_printf(out.sql, " AND ");
        translate(&out, &host, guess);
    }
    if (query->filter) {
        buffer_printf(out.sql, " AND ");
        translate(&out, query->filter->root, guess);
    }
    buffer_printf(out.sql, "%s %s)", guess ? " OR" : " AND NOT", PG_ROWS_ODD_SQL);
    return out.is_exact;
}
