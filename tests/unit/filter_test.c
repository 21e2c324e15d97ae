#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "record/filter/filter_sense.h"
#include "record/filter/filter_tree.h"
#include "record/priority.h"
#include "utc.h"

static struct record sample(void)
{
    static const char *const pairs[][2] = {
        {"status", "503"},   {"ratio", "0.25"},      {"id", "18446744073709551615"},
        {"version", "1.10"}, {"user name", "ann"},   {"path", "C:\\temp"},
        {"blank", ""},       {"origin@1.ip", "-12"}, {"quote", "say \"hi\""},
    };
    static struct field fields[COUNT_OF(pairs)];
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        fields[i] =
            (struct field){slice_from_text(pairs[i][0]), slice_from_text(pairs[i][1]), FIELD_TEXT};
    int64_t time = utc_time((struct civil_time){2026, 3, 4, 5, 6, 7, 0});
    return (struct record){
        .time = time,
        .received = time + HOUR,
        .facility = 19,
        .severity = SEVERITY_ERR,
        .peer = SLICE("192.0.2.7"),
        .input = SLICE("network"),
        .host = SLICE("Web-01"),
        .app = SLICE("postfix/smtp"),
        .pid = SLICE("4242"),
        .message = SLICE("Disk: FULL [error] on 10.0.0.1, Ärger; root logged in and timed out"),
        .fields = fields,
        .field_count = COUNT_OF(fields),
    };
}

static struct filter *parse(const char *text)
{
    struct error error = {0};
    struct filter *filter = filter_parse(text, &error);
    ck_assert_msg(filter, "%.200s: %s", text, error.text);
    return filter;
}

static enum filter_verdict judge(struct record record, const char *text)
{
    struct filter *filter = parse(text);
    struct filter_scratch *scratch = filter_scratch_new();
    enum filter_verdict verdict = filter_judge(filter, &record, scratch);
    filter_scratch_free(scratch);
    filter_free(filter);
    return verdict;
}

static bool passes(struct record record, const char *text)
{
    enum filter_verdict verdict = judge(record, text);
    ck_assert_msg(verdict != FILTER_UNDECIDED, "should be decided: %.200s", text);
    return verdict == FILTER_PASSES;
}

static void yes(const char *text)
{
    ck_assert_msg(passes(sample(), text), "should pass: %.200s", text);
}

static void no(const char *text)
{
    ck_assert_msg(!passes(sample(), text), "should not pass: %.200s", text);
}

static void refused(const char *text, int column, const char *advice)
{
    struct error error;
    ck_assert_msg(!filter_parse(text, &error), "should be refused: %.200s", text);
    char place[32];
    snprintf(place, sizeof place, "column %d ", column);
    ck_assert_msg(strstr(error.text, place) && strstr(error.text, advice), "%.200s: %s", text,
                  error.text);
}

START_TEST(not_binds_tighter_than_and_and_that_than_or)
{
    yes("disk or absent and absent");
    no("(disk or absent) and absent");
    yes("absent absent or disk");
    no("not disk and absent");
    yes("not (disk and absent)");
    yes("not disk or full");
    yes("not not disk");
    no("disk absent");
    yes("disk not absent pid = 4242");
    yes("severity >= warning and host = web-* and not (app = cron or message ~ \"time(s )?out\")");
}
END_TEST

START_TEST(case_and_spacing_do_not_matter)
{
    yes("SEVERITY>=Warn AND NOT(App=cron)Or\"absent\"");
    yes("\tpid==4242\r\n and\u00a0pid!=1 app~smtp app!~cron pid<5000 pid<=4242 pid>-1");
    yes("App IN(cron,postfix/smtp) app Not In ('a' , \"b\") FIELDS.status=503");
    no("fields.STATUS = 503");
}
END_TEST

START_TEST(text_is_compared_whole)
{
    yes("app = postfix/* input = network message = '*\\[error]*'");
    no("app = postfix");
    no("app = Postfix/smtp");
    no("app not in (cron, post*)");
    yes("host = WEB-01 host = wEb-0[!2] host ~ ^web");
    yes("fields.path = C:\\temp fields.path = \"C:\\\\temp\" \"fields.user name\" = ann");
    yes("fields.quote = \"say \\\"hi\\\"\" fields.quote = 'say \"hi\"'");
}
END_TEST

START_TEST(backslashes_reach_the_pattern)
{
    yes("message ~ \"\\d+\\.\\d+\" pid ~ ^\\d{4}$ fields.quote ~ \"\\\"hi\\\"\"");
    yes("fields.path ~ 'C:\\\\' message ~ '(?i)äRGER' severity ~ ^err");
    no("message ~ disk");
}
END_TEST

START_TEST(peers_are_addresses)
{
    yes("peer = 192.0.2.0/24 peer = 192.0.2.7 peer = 192.0.* peer = ::ffff:c000:207");
    no("peer in (192.0.2.8/29, 2001:db8::/32, 192.0.2.70)");
    struct record record = sample();
    record.peer = SLICE("2001:db8::1");
    ck_assert(passes(record, "peer = 2001:DB8:0:0::0001 peer = [2001:db8::1] peer = 2001:DB8:*"));
    ck_assert(passes(record, "peer=2001:db8::/32 peer != 0.0.0.0/0"));
    record.peer = SLICE("");
    ck_assert(passes(record, "peer != ::/0 peer = ''"));
}
END_TEST

START_TEST(a_greater_severity_is_a_worse_one)
{
    struct record record = sample();
    for (record.severity = 0; record.severity < SEVERITY_COUNT; record.severity++) {
        ck_assert(passes(record, "severity >= warning") == (record.severity <= 4));
        ck_assert(passes(record, "severity > warn") == (record.severity < 4));
        ck_assert(passes(record, "severity <= info") == (record.severity >= 6));
        ck_assert(passes(record, "severity < info") == (record.severity == 7));
        ck_assert(passes(record, "severity in (error, 0)") ==
                  (record.severity == 3 || record.severity == 0));
    }
    yes("facility = local3 facility = LOCAL* facility >= local0 facility = 19 facility != mail");
    no("facility = local[0-2]");
}
END_TEST

START_TEST(numbers_compare_by_value)
{
    yes("fields.status >= 500 fields.status < 1000 fields.status = 503.0 fields.status > '99'");
    yes("fields.ratio > .2 fields.ratio = 25e-2 fields.origin@1.ip < -11 pid = 04242");
    yes("fields.id > 18446744073709551614 fields.id != 18446744073709551614");
    yes("fields.version = 1.1 fields.version != '1.1' fields.status = 5??");
    no("fields.path > 0 or fields.path <= 0 or fields.path = 0");
}
END_TEST

START_TEST(an_absent_value_is_empty)
{
    yes("fields.none != x fields.none != 0 fields.none !~ x fields.none not in (a, 1)");
    no("fields.none < 1 or fields.none >= 1 or fields.none = * or fields.blank = * or msgid = *");
    yes("fields.status = * msgid = \"\" fields.none = '' app != '' msgid ~ ^$");
}
END_TEST

START_TEST(times_compare_in_any_zone)
{
    yes("time = 2026-03-04T05:06:07Z time = 2026-03-04T07:06:07+02:00");
    yes("time < 2026-03-04T05:06:07.000001Z received > 2026-03-04T06:00:00Z");
    no("time > 2026-03-04T06:00:00Z");
    yes("time > '2026-03-03 00:00:00' time < 2026-03-06T00:00:00");
    yes("time >= 2026-03-03 time < 2026-03-06 time >= '2026-03-03 05:06'");
    refused("time = 2026-03-04", 8, "use >= or <");
    refused("time >= 2026-03", 9, "write it like");
    refused("time > yesterday", 8, "write it like");
    refused("time > 2026-02-30T00:00:00Z", 8, "write it like");
    refused("time > 2026-03-04T05:06:07Zulu", 8, "write it like");
    refused("time ~ 2026", 8, ">=");
}
END_TEST

START_TEST(words_are_also_found_in_the_values_of_fields)
{
    yes("ann 503 \"say hi\"");
    no("ratio");
    no("\"ann c\"");
    no("not 18446744073709551615");

    struct record record = sample();
    record.message = SLICE("{\"body\":\"{\\\"text\\\":\\\"one\\\\ntwo\\\"}\"}");
    record.fields = &(struct field){SLICE("body"), SLICE("{\"text\":\"one\\ntwo\"}"), FIELD_TEXT};
    record.field_count = record.message_field_count = 1;
    ck_assert(passes(record, "\"one two\""));
}
END_TEST

START_TEST(words_are_whole_and_side_by_side)
{
    yes("\"disk full\" ÄRGER 10.0.0.1 'in and timed' root logged in");
    no("dis or 'full disk' or 'disk error' or arger or 10.0.0.10 or postfix");
    no("host unreachable");
}
END_TEST

START_TEST(a_scratch_keeps_nothing_of_the_last_record)
{
    struct filter *filter = parse("disk");
    struct filter_scratch *scratch = filter_scratch_new();
    struct record record = sample();
    ck_assert_int_eq(filter_judge(filter, &record, scratch), FILTER_PASSES);
    record.message = (struct slice){0};
    ck_assert_int_eq(filter_judge(filter, &record, scratch), FILTER_FAILS);
    filter_scratch_free(scratch);
    filter_free(filter);
}
END_TEST

#define GIVES_UP "message ~ '(a+)+\\1$'"

static void append_any_filter(struct buffer *text, unsigned depth)
{
    static const char *const terms[] = {"severity in (err, info)",
                                        "facility = mail",
                                        "app = a",
                                        "one",
                                        "two",
                                        "fields.absent = 1",
                                        "message ~ e$",
                                        "severity >= err",
                                        "app = a*",
                                        "host = Web-1x01",
                                        "host != web*",
                                        "host ~ 2",
                                        "host = W?b*",
                                        "app = A*",
                                        "host = *b",
                                        "app = ''",
                                        "peer = 10.0.0.0/8"};
    unsigned form = depth ? unit_random(4) : 0;
    if (form == 0) {
        buffer_printf(text, "%s", terms[unit_random(COUNT_OF(terms))]);
        return;
    }
    buffer_printf(text, form == 1 ? "not (" : "(");
    append_any_filter(text, depth - 1);
    buffer_printf(text, unit_random(2) ? " and " : " or ");
    append_any_filter(text, depth - 1);
    buffer_append_byte(text, ')');
}

START_TEST(many_records_at_once_are_judged_as_one_by_one)
{
    static const char *const messages[] = {
        "one",
        "two",
        "one two",
        "three",
        "a message that fills more than one block has the word ONE",
        "a message that fills more than one block has no such word"};
    const struct field field = {SLICE("key"), SLICE("two"), FIELD_TEXT};
    /* The first hosts have the same tag in an index. */
    static const char *const hosts[] = {"web-1x01", "WEB-1X01", "web-2x01", "w2b-1x01", "db", ""};
    struct record records[61];
    for (size_t i = 0; i < COUNT_OF(records); i++)
        records[i] =
            (struct record){.facility = unit_random(4),
                            .severity = unit_random(8),
                            .has_unread_fields = unit_random(4) == 0,
                            .app = unit_random(2) ? SLICE("a") : SLICE(""),
                            .host = slice_from_text(hosts[unit_random(COUNT_OF(hosts))]),
                            .peer = unit_random(2) ? SLICE("10.0.0.1") : SLICE("11.0.0.1"),
                            .message = slice_from_text(messages[unit_random(COUNT_OF(messages))]),
                            .fields = &field,
                            .field_count = unit_random(4) == 0};
    struct arena memory = {0};
    struct record_index *index = record_index_new(records, COUNT_OF(records), &memory);
    struct filter_scratch *scratch = filter_scratch_new();
    struct buffer text = {0};
    for (unsigned round = 0; round < 300; round++, text.length = 0) {
        append_any_filter(&text, 3);
        struct filter *filter = parse(buffer_text(&text));
        struct record_set set = record_index_set(index, unit_random(20), 41 + unit_random(21));
        uint64_t candidates = set.members &= ~(uint64_t)unit_random(UINT32_MAX);
        struct filter_verdicts expected = {0};
        for (size_t i = 0; i < COUNT_OF(records); i++) {
            enum filter_verdict verdict = filter_judge(filter, &records[i], scratch);
            expected.passing |= (uint64_t)(verdict == FILTER_PASSES) << i & candidates;
            expected.undecided |= (uint64_t)(verdict == FILTER_UNDECIDED) << i & candidates;
        }
        struct filter_verdicts many = filter_judge_many(filter, set, scratch);
        ck_assert_msg(many.passing == expected.passing && many.undecided == expected.undecided,
                      "%s", text.data);
        filter_free(filter);
    }
    arena_free(&memory);
    buffer_free(&text);
    filter_scratch_free(scratch);
}
END_TEST

START_TEST(a_pattern_that_gives_up_matters_only_if_the_answer_hangs_on_it)
{
    struct record record = sample();
    ck_assert(!passes(record, GIVES_UP));
    record.message = SLICE("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!");
    const char *undecided[] = {GIVES_UP, "not " GIVES_UP, GIVES_UP " and pid = 4242",
                               "pid = 1 or " GIVES_UP};
    for (size_t i = 0; i < COUNT_OF(undecided); i++)
        ck_assert_msg(judge(record, undecided[i]) == FILTER_UNDECIDED, "%s", undecided[i]);
    ck_assert(!passes(record, GIVES_UP " and pid = 1"));
    ck_assert(passes(record, GIVES_UP " or pid = 4242"));
    ck_assert(passes(record, "not (" GIVES_UP " and pid = 1)"));
}
END_TEST

START_TEST(a_network_passes_a_field_with_an_address_in_it_or_with_that_text)
{
    struct record record = sample();
    struct field fields[] = {{SLICE("ip"), SLICE("10.1.2.3"), FIELD_TEXT},
                             {SLICE("route"), SLICE("10.0.0.0/8"), FIELD_TEXT}};
    record.fields = fields;
    record.field_count = COUNT_OF(fields);
    ck_assert(passes(record, "fields.ip = 10.0.0.0/8 fields.ip in (::1/128, 10.1.2.0/30)"));
    ck_assert(passes(record, "fields.ip != 10.2.0.0/16 fields.ip != '10.0.0.0/8'"));
    ck_assert(passes(record, "fields.route = 10.0.0.0/8 fields.none != 0.0.0.0/0"));
}
END_TEST

START_TEST(what_unread_json_might_set_is_undecided)
{
    struct record record = sample();
    record.has_unread_fields = true;
    record.message = SLICE("{\"msg\":\"login failed\",\"password\":\"sec");
    ck_assert(passes(record, "fields.token != * msgid != a severity != debug"));
    ck_assert_int_eq(judge(record, "fields.password = *"), FILTER_UNDECIDED);

    struct field fields[] = {{FIELD_TRUNCATED, SLICE("true"), FIELD_JSON},
                             {SLICE("status"), SLICE("503"), FIELD_JSON}};
    record.fields = fields;
    record.field_count = COUNT_OF(fields);
    const char *undecided[] = {"fields.password = *", "fields.password != x", "msgid = a",
                               "severity = debug"};
    for (size_t i = 0; i < COUNT_OF(undecided); i++)
        ck_assert_msg(judge(record, undecided[i]) == FILTER_UNDECIDED, "%s", undecided[i]);
    ck_assert(passes(record, "fields.status = 503 app = postfix* host = web-01 input = network"));
    ck_assert(passes(record, "login message ~ failed not logout message !~ x message != *x*"));
    ck_assert(!passes(record, "app = cron and fields.password = *"));
    ck_assert(!passes(record, "message = login*"));
    record.app = SLICE("");
    ck_assert_int_eq(judge(record, "message = login*"), FILTER_UNDECIDED);

    record.fields = &(struct field){SLICE("level"), SLICE("error"), FIELD_TEXT};
    record.field_count = 1;
    ck_assert(passes(record, "severity = err"));
}
END_TEST

START_TEST(habits_from_other_languages_get_a_fix)
{
    refused("app = a && pid = 1", 9, "write \"and\"");
    refused("app=a||app=b", 6, "write \"or\"");
    refused("app = a|b", 8, "write \"or\"");
    refused("!disk", 1, "write \"not\"");
    refused("disk !full", 6, "write \"not\"");
    refused("disk -full", 6, "write \"not\"");
    refused("message =~ x", 9, "write ~");
    refused("severity => err", 10, "write >=");
    refused("app <> a", 5, "write !=");
    refused("message contains x", 9, "*text*");
    refused("message not contains x", 13, "*text*");
    refused("programname startswith 'x'", 13, "text*");
    refused("message ~ /x/", 11, "write \"x\"");
    refused("host:web1", 1, "write =");
    refused("fail*", 1, "no wildcards");
    refused("app = a,b", 8, "in (a, b)");
    refused("app in a,b", 8, "in (a, b)");
    refused("app in [a, b]", 8, "in (a, b)");
    refused("app = “a”", 7, "curly");
    refused("severity <= 3", 13, "severity >= err");
    refused("$programname == 'a'", 1, "rsyslog");
    refused(":msg, contains, \"a\"", 1, "rsyslog");
    const char *selectors[] = {"mail.*",      "*.info",          "*.*",       "kern.=debug",
                               "local0.!err", "auth,authpriv.*", "mail.none", "mail.err;kern.*"};
    for (size_t i = 0; i < COUNT_OF(selectors); i++)
        refused(selectors[i], 1, "selector");
    no("\"mail.info\" or mail.example.org or 4.3");
}
END_TEST

START_TEST(a_filter_in_quotes_works_or_is_refused_with_the_fix)
{
    yes("\"severity >= warning and not app = cron\"");
    yes("' app not in (a, b) '");
    yes("'\"disk full\" or panic'");
    yes("\"message ~ \\\"\\d+, \\\"\"");
    yes("\"'not (a or b)'\"");
    no("'pid = 1'");
    refused("'severity >= warnign'", 14, "did you mean");
    refused("\"message ~ \\\"\\\\d+ x\\\"\"", 1, "take them off: message ~ \"\\d+ x\";");
    refused("disk not 'app = cron'", 10, "take them off: app = cron;");
    const char *unclear[] = {"'app=cron'",        "'sevrity >= err'", "'no host = x'",
                             "'hostname = web1'", "'severty = err'",  "\"mail.*\""};
    for (size_t i = 0; i < COUNT_OF(unclear); i++)
        refused(unclear[i], 1, "take them off");
    const char *phrases[] = {"\"no such file or directory\"",
                             "\"not found\"",
                             "\"user=root\"",
                             "\"code = Unavailable\"",
                             "\"user 'ann' not found\"",
                             "\"host unreachable!\"",
                             "\"assertion a >= 0 failed\"",
                             "sshd \"pid=7\"",
                             "\"read or write\""};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        no(phrases[i]);
    yes("'\"disk full\"'");
}
END_TEST

static bool makes_sense(const char *text)
{
    struct filter *filter = parse(text);
    bool result = filter_sense_check(filter, &(struct error){0});
    filter_free(filter);
    return result;
}

START_TEST(a_filter_that_nothing_can_pass_is_found)
{
    const char *impossible[] = {"app = a and app = b", "severity > emerg",
                                "app in (a, b) x app = c", "severity = err severity = warning"};
    for (size_t i = 0; i < COUNT_OF(impossible); i++)
        ck_assert_msg(!makes_sense(impossible[i]), "%s", impossible[i]);
    const char *possible[] = {"app = a or app = b",
                              "host = A host = a",
                              "app in (a, b) app in (b, c)",
                              "app != a app != b",
                              "fields.a = x fields.a = y",
                              "app = a* app = *b",
                              "severity >= info severity <= err facility = mail"};
    for (size_t i = 0; i < COUNT_OF(possible); i++)
        ck_assert_msg(makes_sense(possible[i]), "%s", possible[i]);
}
END_TEST

START_TEST(mistakes_get_their_column)
{
    refused("  ", 3, "empty");
    refused("sevrity >= err", 1, "did you mean \"severity\"?");
    refused("hots in (a)", 1, "did you mean \"host\"?");
    refused("severity >= warnign", 13, "did you mean \"warning\"?");
    refused("facility in (mail, locl0)", 20, "did you mean \"local0\"?");
    refused("facility = x*", 12, "matches no facility");
    refused("severity err", 1, "no operator");
    refused("fields.user", 1, "no operator");
    refused("ärger and \"disk", 11, "never closed");
    refused("app = 'a\\'", 7, "never closed");
    refused("a and (b or c", 7, "never closed");
    refused("app in (a, b", 8, "never closed");
    refused("app in (a b)", 11, "a comma");
    refused("app in ()", 9, "a value");
    refused("a)", 2, "closes nothing");
    refused("a and", 6, "ends too soon");
    refused("a or or b", 6, "unexpected or");
    refused("app = and b", 7, "a value");
    refused("app = a = b", 9, "unexpected =");
    refused("\"--\"", 1, "no letter or digit");
    refused("host = web-[1", 8, "never closed");
    refused("message ~ \"a(b\"", 15, "closing parenthesis");
    refused("message ~ time(d)?out", 15, "quotes");
    refused("peer = 192.0.2.0/33", 8, "prefix length");
    refused("peer = 192.0.2", 8, "not an address");
    refused("host = 192.0.2.0/24", 8, "peer");
    refused("app > a", 7, "no order");
    refused("fields.took > 5ms", 15, "not a number");
}
END_TEST

static const char *repeat(struct buffer *text, const char *piece, size_t count)
{
    while (count--)
        buffer_append(text, slice_from_text(piece));
    return buffer_text(text);
}

START_TEST(depth_is_limited_and_length_is_not)
{
    struct buffer text = {0};
    repeat(&text, "(", 64);
    repeat(&text, "disk", 1);
    yes(repeat(&text, ")", 64));
    text.length = 0;
    refused(repeat(&text, "(", 100000), 65, "64 deep");
    text.length = 0;
    refused(repeat(&text, "not ", 100000), 257, "64 deep");
    text.length = 0;
    repeat(&text, "(app = a) or ", 100000);
    yes(repeat(&text, "disk", 1));
    buffer_free(&text);
}
END_TEST

START_TEST(the_tree_has_no_shorthand)
{
    struct filter *filter = parse("app not in (a\\*, b*) 'Disk: full'");
    const struct filter_node *negation = filter->root->operands;
    ck_assert(filter->root->kind == FILTER_AND && negation->kind == FILTER_NOT);
    const struct filter_node *list = negation->operands;
    ck_assert(list->kind == FILTER_OR && list->operands->kind == FILTER_TEXT);
    ck_assert_str_eq(list->operands->text, "a*");
    ck_assert(list->operands->next->kind == FILTER_GLOB);
    ck_assert_str_eq(negation->next->text, " disk full ");
    filter_free(filter);
}
END_TEST

START_TEST(any_text_is_parsed_or_explained)
{
    static const char *const pieces[] = {
        " ", " ",  " ",  "(",    ")",    ",",    "\"",       "'",   "\\",   "=",        "!",
        "~", "<",  "*",  "[",    "]",    "-",    ".",        "1",   "a",    "é",        "\xe2",
        "&", "in", "or", "not ", "app ", "peer", "severity", "pid", "time", "fields.x", " = "};
    for (int round = 0; round < 20000; round++) {
        struct buffer text = {0};
        for (uint32_t count = 1 + unit_random(8); count; count--)
            repeat(&text, pieces[unit_random(COUNT_OF(pieces))], 1);
        struct error error;
        struct filter *filter = filter_parse(text.data, &error);
        if (filter) {
            char *negated = memory_printf("not (%s)", text.data);
            ck_assert_msg(passes(sample(), text.data) != passes(sample(), negated), "%s", negated);
            free(negated);
        } else {
            assert_contains(error.text, "; ");
        }
        filter_free(filter);
        buffer_free(&text);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, not_binds_tighter_than_and_and_that_than_or);
    tcase_add_test(tests, case_and_spacing_do_not_matter);
    tcase_add_test(tests, text_is_compared_whole);
    tcase_add_test(tests, backslashes_reach_the_pattern);
    tcase_add_test(tests, peers_are_addresses);
    tcase_add_test(tests, a_greater_severity_is_a_worse_one);
    tcase_add_test(tests, numbers_compare_by_value);
    tcase_add_test(tests, an_absent_value_is_empty);
    tcase_add_test(tests, times_compare_in_any_zone);
    tcase_add_test(tests, words_are_also_found_in_the_values_of_fields);
    tcase_add_test(tests, words_are_whole_and_side_by_side);
    tcase_add_test(tests, a_scratch_keeps_nothing_of_the_last_record);
    tcase_add_test(tests, many_records_at_once_are_judged_as_one_by_one);
    tcase_add_test(tests, a_pattern_that_gives_up_matters_only_if_the_answer_hangs_on_it);
    tcase_add_test(tests, a_network_passes_a_field_with_an_address_in_it_or_with_that_text);
    tcase_add_test(tests, what_unread_json_might_set_is_undecided);
    tcase_add_test(tests, habits_from_other_languages_get_a_fix);
    tcase_add_test(tests, a_filter_in_quotes_works_or_is_refused_with_the_fix);
    tcase_add_test(tests, a_filter_that_nothing_can_pass_is_found);
    tcase_add_test(tests, mistakes_get_their_column);
    tcase_add_test(tests, depth_is_limited_and_length_is_not);
    tcase_add_test(tests, the_tree_has_no_shorthand);
    tcase_add_test(tests, any_text_is_parsed_or_explained);
}
