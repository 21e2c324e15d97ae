#include "unit.h"

#include <errno.h>

#include "base/clock.h"
#include "block_rig.h"
#include "record/filter/filter_fragments.h"
#include "record/parse/parser.h"
#include "sink/store/block/block_format.h"

#define PICK(array) ((array)[unit_random(COUNT_OF(array))])
#define START (INT64_C(1768208400) * SECOND)

/* % is a variable, and # any number. */
static const char *const forms[] = {
    "<38>Jan 12 09:00:0# web-# sshd[#]: Failed password for % from 10.#.#.# port # ssh2",
    "<38>Jan 12 09:00:01 WEB-1 sshd[7]: failed % password %",
    "<4>Jan 12 09:00:02 fw kernel: [#.#] drop IN=% OUT= DPT=# %",
    "<14>Jan 12 09:00:03 app-# api: {\"level\":\"%\",\"id\":\"%\",\"n\":#,\"o\":{\"k\":[#, 1]}}",
    "{\"msg\":\"order # %\",\"id\":\"%\",\"time\":\"2026-01-12T09:00:04.#Z\",\"level\":\"warn\"}",
    "<14>Jan 12 09:00:03 app-1 api: {\"id\":\"%\",\"text\":\"failed\\npassword %\"}",
    "<14>Jan 12 09:00:03 app-2 api: {\"n\":#,\"id\":\"cut %",
    "<165>1 2026-01-12T09:00:05.#Z mail postfix # ID# [a@1 id=\"%\" id=\"#\"] % sent: %",
    "% % %",
    "%%%%",
    "\"GET /% x\" # \"%\" \"a/b (%; %) c/#",
    "at #.# #/#/#/#:#",
    "#",
    "",
};

static const struct slice variables[] = {
#define TEXT(literal)                                                                              \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }
    TEXT(""),
    TEXT("root"),
    TEXT("ann7"),
    TEXT("Failed"),
    TEXT("password"),
    TEXT("/a/b-2"),
    TEXT("müller3"),
    TEXT("MÜLLER3"),
    TEXT("\xfc"
         "1"),
    TEXT("a\0b"),
    TEXT("x\ny"),
    TEXT("007"),
    TEXT("7"),
    TEXT("1234567"),
    TEXT("\xe2\x84\xaa"
         "9"),
    TEXT("k9"),
    TEXT("failed.2"),
    TEXT("2.password"),
    TEXT("DPT=22 "),
    TEXT("1DPT"),
    TEXT("-/-"),
    TEXT("\\"),
    TEXT("e\xcc\x81"
         "4"),
    TEXT("—5—"),
    TEXT("\x11"),
    TEXT("10.1.2.3"),
    TEXT("error"),
    TEXT("{\"a\":\"b\\tc\"}"),
#undef TEXT
};

static void append_number(struct buffer *line, uint32_t kinds)
{
    switch (unit_random(kinds)) {
    case 0:
        buffer_printf(line, "%u", unit_random(4));
        break;
    case 1:
        buffer_printf(line, "%u", unit_random(30));
        break;
    case 2:
        buffer_printf(line, "%u", unit_random(UINT32_MAX) >> unit_random(32));
        break;
    case 3:
        buffer_printf(line, "%u%09u", unit_random(1000000000), unit_random(1000000000));
        break;
    default:
        buffer_printf(line, "%0*u", (int)unit_random(22), unit_random(1000));
        break;
    }
}

/* Each run keeps to a few forms and variables, so that columns of every kind come about. */
static struct buffer make_records(size_t count)
{
    uint32_t first_form = unit_random(COUNT_OF(forms));
    uint32_t form_count = 1 + unit_random(COUNT_OF(forms));
    uint32_t first_variable = unit_random(COUNT_OF(variables));
    uint32_t variable_count = 1 + unit_random(unit_random(2) ? 3 : COUNT_OF(variables));
    uint32_t number_kinds = 1 + unit_random(5);
    bool may_be_cut = unit_random(2);
    struct parser *parser = parser_new();
    struct buffer packed = {0};
    struct buffer line = {0};
    struct origin origin = {.received = START, .input = SLICE("main"), .zone = SLICE("UTC")};
    for (uint64_t id = 1; count--; id += 1 + (unit_random(20) ? 0 : unit_random(1000))) {
        line.length = 0;
        const char *form = forms[(first_form + unit_random(form_count)) % COUNT_OF(forms)];
        for (uint32_t repeats = unit_random(300) ? 1 : 80; repeats; repeats--) {
            for (const char *at = form; *at; at++) {
                uint32_t variable =
                    (first_variable + unit_random(variable_count)) % COUNT_OF(variables);
                if (*at == '#')
                    append_number(&line, number_kinds);
                else
                    buffer_append(&line, *at == '%' ? variables[variable] : (struct slice){at, 1});
            }
        }
        origin.received += unit_random(4) ? 0 : (int64_t)unit_random(30000) - 10000;
        origin.peer = unit_random(3) ? SLICE("192.0.2.7") : SLICE("::1");
        origin.payload = unit_random(50) ? PAYLOAD_TEXT : PAYLOAD_LOCAL;
        parser_set_origin(parser, &origin);
        struct record record = {.position = id};
        parser_parse(parser, (struct frame){buffer_slice(&line), may_be_cut && !unit_random(10)},
                     &record);
        packed_append(&packed, &record);
    }
    buffer_free(&line);
    parser_free(parser);
    return packed;
}

static struct buffer write_block(struct slice packed, bool is_thorough)
{
    struct block_writer *writer = block_writer_new();
    struct buffer block = {0};
    struct block_header header =
        block_write(writer, packed,
                    (struct block_options){START + unit_random(9000), is_thorough, false}, &block);
    struct block_header decoded;
    ck_assert(block_header_decode(buffer_slice(&block), &decoded));
    ck_assert_uint_eq(header.size, block.length);
    ck_assert_mem_eq(&decoded.ids, &header.ids, sizeof header - offsetof(struct block_header, ids));
    block_writer_free(writer);
    return block;
}

static void assert_same(struct buffer *actual, struct buffer *expected, const char *what)
{
    size_t at = 0;
    while (at < actual->length && at < expected->length && actual->data[at] == expected->data[at])
        at++;
    size_t from = at < 150 ? 0 : at - 150;
    ck_assert_msg(at == actual->length && at == expected->length,
                  "%s gave\n%.400s\nand not\n%.400s", what, buffer_text(actual) + from,
                  buffer_text(expected) + from);
    buffer_free(actual);
    buffer_free(expected);
}

static void add_host(void *total, struct slice host, uint32_t records, uint32_t bytes)
{
    (void)host, (void)bytes;
    *(size_t *)total += records;
}

START_TEST(every_byte_of_every_record_comes_back)
{
    struct block_reader *reader = block_reader_new();
    for (int round = 0; round < 150; round++) {
        size_t count = 1 + unit_random(round % 10 ? 200 : 3000);
        struct buffer packed = make_records(count);
        struct buffer expected = {0};
        block_rig_describe_all(&expected, buffer_slice(&packed));
        /* Merging writes again what was read. */
        for (int generation = 0; generation < 2; generation++) {
            struct buffer block = write_block(buffer_slice(&packed), generation && round % 3 == 1);
            struct block_location location = block_rig_store(buffer_slice(&block));
            struct error error = {0};
            size_t listed = 0;
            packed.length = 0;
            ck_assert_msg(block_unpack(reader, location, &packed, &error) &&
                              block_list_hosts(reader, location, add_host, &listed, &error),
                          "%s", error.text);
            ck_assert_uint_eq(listed, count);
            close(location.fd);
            buffer_free(&block);
        }
        struct buffer actual = {0};
        block_rig_describe_all(&actual, buffer_slice(&packed));
        assert_same(&actual, &expected, "unpacking");
        buffer_free(&packed);
    }
    block_reader_free(reader);
}
END_TEST

/* clang-format off */
static const char *const terms[] = {
    "failed", "\"failed password\"", "\"password for root from\"", "10.1.2.3", "\"2 3 port\"", "7",
    "007", "1234567", "müller3", "k9", "xfc1", "x00b", "\"x y\"", "\"b c\"", "5", "\"1 1\"", "absent",
    "\"root root\"", "\"2 password\"", "\"level error\"", "warn", "\"root sent\"", "npassword", "\"10 1 0 2\"", "\"1 2 3 1\"", "\"0 1 2 3 4\"", "\"3 3 3 3 port\"", "\"2 1 1 1\"", "1",
    "message ~ \"DPT=(22|2) \"", "message ~ \"(?i)K9|x\"", "message ~ \"(?i)k9\"", "message ~ \"23?4\"",
    "message ~ \"Failed.*ssh\\d\"", "message = \"*ann7*\"", "message = 7", "message !~ root",
    "host = web-1", "host = app-*", "host != fw", "peer = 192.0.2.0/24", "app = sshd", "app = \"\"",
    "severity >= warning", "facility = auth", "msgid = ID1", "pid = 7", "pid > 1", "fields.id = root",
    "fields.id = ann7", "fields.id = Failed", "fields.n >= 2", "fields.o = *", "fields.a@1.id = 1",
    "fields.none != x", "time > 2026-01-12T09:00:02Z", "received < 2026-01-12T09:00:00.2Z",
    "time < 2030-01-01T00:00:00Z"};
/* clang-format on */

static void append_filter(struct buffer *text, int depth)
{
    buffer_printf(text, "%s", unit_random(5) ? "" : "not ");
    if (depth == 0 || unit_random(2)) {
        buffer_printf(text, "%s", PICK(terms));
        return;
    }
    buffer_append_byte(text, '(');
    append_filter(text, depth - 1);
    buffer_printf(text, unit_random(2) ? " and " : " or ");
    append_filter(text, depth - 1);
    buffer_append_byte(text, ')');
}

static bool describe_match(void *out, const struct record *record, struct place place)
{
    buffer_printf(out, "\n%lld", (long long)place.stamp);
    block_rig_describe(out, record);
    return true;
}

/* A sum over the matches of a hash of what the query says is read. */
struct digest {
    const struct query *query;
    uint64_t sum;
};

static void *same_digest(void *digest)
{
    return digest;
}

static void add_to_digest(void *state, const struct record *record, uint64_t count)
{
    struct digest *digest = state;
    const struct query *query = digest->query;
    int64_t grain = query->grain ? query->grain : 1;
    uint64_t hash = query->fields & QUERY_PLACE ? record->position : 1;
    for (enum property_kind kind = 0; kind <= PROPERTY_FIELD; kind++) {
        if (!(query->fields & QUERY_FIELD(kind)))
            continue;
        struct slice text = property_text(&(struct property){kind, SLICE("id")}, record);
        for (size_t i = 0; i < text.length; i++)
            hash = hash * 1000003 + (uint8_t)text.data[i];
        if (kind <= PROPERTY_RECEIVED)
            hash += (uint64_t)((kind == PROPERTY_TIME ? record->time : record->received) / grain);
        hash = (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    }
    digest->sum += hash * count;
}

static struct query make_query(const struct filter *filter, const struct block_header *header)
{
    static const struct slice key = {"id", 2};
    struct query query = QUERY_ALL;
    query.filter = filter;
    query.order = QUERY_OLDEST_FIRST;
    query.host = unit_random(8) ? SLICE("") : SLICE("Web-1");
    if (unit_random(6) == 0)
        query.time =
            (struct time_range){START + SECOND, START + unit_random(6) * SECOND + SECOND + 1};
    if (unit_random(6) == 0)
        query.received.since = START + unit_random(SECOND / 4);
    if (unit_random(6) == 0)
        query.after = (struct place){header->stamps.least + unit_random(SECOND / 4), 0};
    query.keys = &key;
    return query;
}

static void compare_answers(struct search *search, struct slice packed,
                            const struct block_header *header, const char *text)
{
    struct error error = {0};
    struct filter *filter = *text ? filter_parse(text, &error) : NULL;
    ck_assert_msg(filter || !*text, "%s: %s", text, error.text);
    struct query query = make_query(filter, header);
    struct query counting = query;
    counting.order = QUERY_ANY_ORDER;
    counting.fields = 0;
    for (uint32_t i = unit_random(4); i > 0; i--)
        counting.fields |= QUERY_FIELD(unit_random(PROPERTY_FIELD + 1));
    counting.fields |= unit_random(8) ? 0 : QUERY_PLACE;
    counting.key_count = unit_random(2);
    counting.grain = PICK(((int64_t[]){0, SECOND / 10, SECOND, DAY}));

    struct buffer expected = {0};
    struct digest expected_digest = {&counting, 0};
    uint64_t undecided = 0;
    struct filter_scratch *scratch = filter_scratch_new();
    struct field_list fields = {0};
    for (struct place place = {header->stamps.least, 0}; packed.length;) {
        struct record record;
        packed_take(&packed, &fields, &record);
        place.id = (int64_t)record.position;
        place.stamp = record.received > place.stamp ? record.received : place.stamp;
        if (!time_range_holds(query.time, record.time) || record.received < query.received.since ||
            !place_is_before(query.after, place) ||
            (query.host.length && !slice_is_keyword(record.host, "web-1")))
            continue;
        enum filter_verdict verdict =
            filter ? filter_judge(filter, &record, scratch) : FILTER_PASSES;
        undecided += verdict == FILTER_UNDECIDED;
        if (verdict == FILTER_PASSES) {
            describe_match(&expected, &record, place);
            add_to_digest(&expected_digest, &record, 1);
        }
    }

    struct buffer actual = {0};
    struct digest digest = {&counting, 0};
    uint64_t undecided_before = search_gaps(search)->undecided;
    ck_assert(search_gather(
        search, &counting, &(struct search_gatherer){same_digest, add_to_digest, &digest}, &error));
    /* A comparison of times in the filter narrows the range, and so leaves some records out. */
    if (!strstr(text, "2026") && !strstr(text, "2030"))
        ck_assert_msg(search_gaps(search)->undecided - undecided_before == undecided, "%s", text);
    ck_assert(search_each(search, &query,
                          &(struct search_visitor){describe_match, &actual, 0, NULL}, &error));
    assert_same(&actual, &expected, text);
    ck_assert_msg(digest.sum == expected_digest.sum, "%s, by fields %x", text, counting.fields);
    field_list_free(&fields);
    filter_scratch_free(scratch);
    filter_free(filter);
}

/* Only a large block has a filter of words. */
START_TEST(a_search_finds_just_what_the_filter_passes)
{
    for (int skipped = 0; skipped < _i; skipped++)
        unit_random(2);
    for (int round = 0; round < (_i ? 1 : 40); round++) {
        struct buffer packed = make_records(_i ? 22000 : 1 + unit_random(300));
        while (_i && packed.length <= 2 * MIB) {
            buffer_free(&packed);
            packed = make_records(22000);
        }
        struct buffer block = write_block(buffer_slice(&packed), round % 8 == 7);
        struct block_header header;
        block_header_decode(buffer_slice(&block), &header);
        struct block_front front;
        ck_assert(block_front_decode(buffer_slice(&block), &front) &&
                  (front.filter_sectors > 0) == (_i > 0));
        struct block_location location = block_rig_store(buffer_slice(&block));
        struct search *search = block_rig_search(location);
        struct buffer text = {0};
        for (int i = 0; i < (_i ? 16 : 40); i++) {
            text.length = 0;
            if (i % 10)
                append_filter(&text, i % 3);
            compare_answers(search, buffer_slice(&packed), &header, buffer_text(&text));
        }
        search_close(search);
        close(location.fd);
        buffer_free(&text);
        buffer_free(&block);
        buffer_free(&packed);
    }
}
END_TEST

START_TEST(a_changed_or_missing_byte_is_noticed)
{
    struct buffer packed = make_records(100);
    struct buffer block = write_block(buffer_slice(&packed), false);
    struct block_reader *reader = block_reader_new();
    for (size_t round = 0; round < 2 * block.length; round++) {
        size_t at = round / 2;
        block.data[at] ^= 0x10;
        struct block_location location =
            block_rig_store(slice_head(buffer_slice(&block), round % 2 ? at : SIZE_MAX));
        block.data[at] ^= 0x10;
        struct error error;
        packed.length = 0;
        ck_assert_msg(!block_unpack(reader, location, &packed, &error), "at %zu", at);
        ck_assert(error.code == EBADMSG && packed.length == 0);
        close(location.fd);
    }
    block_reader_free(reader);
    buffer_free(&block);
    buffer_free(&packed);
}
END_TEST

START_TEST(one_wrong_clock_does_not_put_a_block_in_every_range)
{
    struct buffer packed = {0};
    const int64_t times[] = {START, -1, START + 3650 * DAY};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        packed_append(&packed,
                      &(struct record){.position = i + 1, .time = times[i], .received = START});
    struct buffer block = write_block(buffer_slice(&packed), false);
    struct block_header header;
    block_header_decode(buffer_slice(&block), &header);
    struct query query = QUERY_ALL;
    for (int round = 0; round < 1000; round++) {
        int64_t time = PICK(times);
        int64_t reach = PICK(((int64_t[]){1, MINUTE, HOUR, DAY}));
        query.time =
            (struct time_range){time - unit_random(70) * reach, time + 1 + unit_random(70) * reach};
        ck_assert(block_may_match(&header, &query));
    }
    int matches = 0;
    for (int hour = 1; hour <= 1000; hour++) {
        query.time = (struct time_range){START + hour * HOUR, START + (hour + 1) * HOUR};
        matches += block_may_match(&header, &query);
    }
    ck_assert_int_le(matches, 10);
    buffer_free(&block);
    buffer_free(&packed);
}
END_TEST

START_TEST(fragments_are_only_what_every_match_must_hold)
{
    static const char *const cases[][2] = {
        {"~ \"DPT=(22|23) x\"", " DPT x "},
        {"~ \"colou?r\\d+ab*c+\"", " colo r a c "},
        {"~ \"one|two\"", " "},
        {"~ \"a[]b\\]c]d{2,3}e\"", " a e "},
        {"~ \"\\x41bc\"", " "},
        {"~ \"(?x)a b\"", " "},
        {"~ \"ab(?i)cd\"", " "},
        {"~ \"(?<ip>\\S+) port\"", " port "},
        {"~ \"a[[:alpha:]]b\"", " "},
        {"= \"*disk?full*[ab]\"", " disk full "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        struct buffer text = {0};
        buffer_printf(&text, "message %s", cases[i][0]);
        struct filter *filter = filter_parse(buffer_text(&text), &error);
        ck_assert_msg(filter, "%s", error.text);
        const struct filter_node *node = filter->root;
        while (node->operands)
            node = node->operands;
        text.length = 0;
        filter_fragments_list(node, &text);
        assert_slice(buffer_slice(&text), cases[i][1]);
        filter_free(filter);
        buffer_free(&text);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, every_byte_of_every_record_comes_back);
    tcase_add_loop_test(tests, a_search_finds_just_what_the_filter_passes, 0, 3);
    tcase_add_test(tests, a_changed_or_missing_byte_is_noticed);
    tcase_add_test(tests, one_wrong_clock_does_not_put_a_block_in_every_range);
    tcase_add_test(tests, fragments_are_only_what_every_match_must_hold);
}
