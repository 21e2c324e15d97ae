#include "record/entry.h"

#include "payload_rig.h"
#include "spool/batch.h"

#define NONE ENTRY_NO_SEVERITY
#define NOON INT64_C(1772625600000000)
#define AT_NOON "2026-03-04T12:00:00.000000Z"

static const struct {
    int64_t time;
    uint8_t severity;
    const char *labels, *attributes, *line, *shown;
} entries[] = {
    {NOON, SEVERITY_ERR, "{\"host.name\":\"h\",\"service.name\":\"s\",\"process.pid\":7,\"a\":1}",
     "{\"trace_id\":\"t\",\"host\":\"db\",\"a\":{\"b\":2}}", "2026-01-01 05:06:07 INFO paid",
     AT_NOON "|err|h|s|7|2026-01-01 05:06:07 INFO paid|"
             "{\"trace_id\":\"t\",\"host\":\"db\",\"a.b\":2,\"a\":1}"},
    {0, NONE, "{\"service.name\":\"unknown_service:node\",\"k8s.node.name\":\"n\"}", "", "",
     "|notice|n||||{\"service.name\":\"unknown_service:node\",\"k8s.node.name\":\"n\"}"},
    {0, NONE, "{\"job\":\"j\",\"instance\":\"web1:9100\",\"level\":\"info\"}",
     "{\"level\":\"warn\",\"traceID\":\"t\"}", "x",
     "|warning|web1|j||x|{\"trace_id\":\"t\",\"job\":\"j\",\"instance\":\"web1:9100\","
     "\"level\":\"info\"}"},
    {NOON, NONE, "{\"app\":\"a\"}", "{\"detected_level\":\"unknown\"}", "level=error msg=no",
     AT_NOON "|err|peer|a||level=error msg=no|{\"detected_level\":\"unknown\"}"},
    {NOON, NONE, "",
     "{\"_HOSTNAME\":\"h\",\"_COMM\":\"c\",\"SYSLOG_IDENTIFIER\":\"i\",\"_PID\":\"9\","
     "\"PRIORITY\":\"2\",\"SYSLOG_FACILITY\":\"4\"}",
     "error: no", AT_NOON "|crit|h|i|9|error: no|{\"_COMM\":\"c\"}"},
    /* What the carrier overrules in a JSON line stays as fields. */
    {NOON, SEVERITY_INFO, "{\"app\":\"a\"}", "{\"k\":1}",
     "{\"msg\":\"m\",\"level\":\"error\",\"time\":\"2026-03-04T11:00:00Z\",\"logger\":\"l\",\"k\":"
     "2}",
     AT_NOON "|info|peer|a||m|{\"k\":1,\"logger\":\"l\",\"k[2]\":2,\"level\":\"err\","
             "\"time\":\"2026-03-04T11:00:00.000000Z\"}"},
    {0, NONE, "", "",
     "{\"@timestamp\":\"2026-03-04T12:00:00Z\",\"message\":\"m\",\"trace\":{\"id\":\"t\"}}",
     AT_NOON "|notice|peer|||m|{\"trace_id\":\"t\"}"},
    {0, NONE, "", "", "{\"spanId\":\"s\",\"traceId\":\"t\"}",
     "|notice|peer|||{\"spanId\":\"s\",\"traceId\":\"t\"}|"
     "{\"trace_id\":\"t\",\"span_id\":\"s\",\"spanId\":\"s\",\"traceId\":\"t\"}"},
    /* Another logpond, through OTLP and through Elasticsearch's protocol. */
    {0, NONE, "", "{\"facility\":\"mail\",\"msgid\":\"M\"}", "x", "|notice|peer|||x|{}"},
    {0, NONE, "", "",
     "{\"@timestamp\":\"" AT_NOON "\",\"received\":\"" AT_NOON
     "\",\"peer\":\"p\",\"host.name\":\"h\","
     "\"facility\":\"mail\",\"log.level\":\"err\",\"service.name\":\"a\",\"message\":\"m\"}",
     AT_NOON "|err|h|a||m|{}"},
    /* Only a sure header is taken off. */
    {NOON, NONE, "{\"job\":\"logs\"}", "", "Mar  4 05:06:07 web1 sshd[3]: in",
     AT_NOON "|notice|web1|sshd|3|in|{\"job\":\"logs\"}"},
    {0, NONE, "{\"host\":\"relay\"}", "", "<11>1 2026-03-04T12:00:00Z h a - - - m",
     AT_NOON "|err|h|a||m|{\"host\":\"relay\"}"},
    {NOON, NONE, "{\"app\":\"a\"}", "", "2026-03-04T05:06:07Z pool1 worker[3]: up",
     AT_NOON "|notice|peer|a||2026-03-04T05:06:07Z pool1 worker[3]: up|{}"},
    {NOON, NONE, "", "", "Mar  4 05:06:07 disk1 backup: done",
     AT_NOON "|notice|peer|||Mar  4 05:06:07 disk1 backup: done|{}"},
    {0, NONE, "", "", "<3> apples: red", "|notice|peer|||<3> apples: red|{}"},
    {INT64_MAX, 99, "[1]", "{\"a\":", "x",
     "|notice|peer|||x|{\"attributes\":\"{\\\"a\\\":\",\"labels\":\"[1]\"}"},
};

static void set_up(void)
{
    rig_open(PAYLOAD_ENTRY);
}

static struct slice frame_of(struct entry entry, struct buffer *out)
{
    entry_store(&entry, buffer_reserve(out, entry_size(&entry)));
    return (struct slice){out->data, entry_size(&entry)};
}

START_TEST(an_entry_is_its_line_and_what_the_carrier_said)
{
    struct buffer bytes = {0};
    struct slice frame = frame_of((struct entry){entries[_i].time, entries[_i].severity,
                                                 slice_from_text(entries[_i].attributes),
                                                 slice_from_text(entries[_i].line)},
                                  &bytes);
    rig.origin.labels = slice_from_text(entries[_i].labels);
    struct record record = rig_parse(frame);
    assert_slice(rig_show(record), entries[_i].shown);
    assert_slice(record.raw, entries[_i].line);
    rig_mutate(frame, 300);
    buffer_free(&bytes);
}
END_TEST

START_TEST(the_labels_of_text_are_defaults)
{
    rig.origin.payload = PAYLOAD_TEXT;
    rig.origin.labels = SLICE("{\"file\":\"/y.log\",\"app\":\"y\",\"host\":\"here\"}");
    assert_slice(rig_show(rig_parse(SLICE("x"))), "|notice|here|y||x|{\"file\":\"/y.log\"}");
    assert_slice(rig_show(rig_parse(SLICE("2026-03-04T12:00:00Z web1 cron: x"))),
                 AT_NOON "|notice|web1|cron||x|{\"file\":\"/y.log\"}");
    assert_slice(rig_show(rig_parse(SLICE("{\"msg\":\"x\",\"app\":\"a\",\"trace.id\":\"t\"}"))),
                 "|notice|here|a||x|{\"file\":\"/y.log\",\"trace_id\":\"t\"}");
}
END_TEST

/* The time's bytes spell a secret, and the second mask matches every byte of a header. */
START_TEST(masks_cover_all_of_an_entry_but_its_header)
{
    struct regex *regex =
        regex_compile_with_groups(SLICE("[\\x00-\\x1f]+"), &(size_t){0}, &(struct error){0});
    struct mask mask = {.kinds = MASK_CARD | MASK_PASSWORD, .patterns = {&regex, (size_t)_i}};
    struct masker *masker = masker_new((struct mask_list){&mask, 1});
    struct entry sent = {(int64_t)wire_load_u64("passwd=x"), SEVERITY_ERR,
                         SLICE("{\"db.password\":\"abc\"}"), SLICE("4111111111111111")};
    struct batch_builder built = {0};
    batch_add_bookmark(&built, SLICE("k"), SLICE("password=kept"));
    batch_begin_run(&built, &(struct origin){.payload = PAYLOAD_ENTRY,
                                             .labels = SLICE("{\"password\":\"abcd\"}")});
    batch_add_frame(&built, (struct frame){.bytes = frame_of(sent, &rig.input)});
    batch_end_run(&built);
    batch_mask(&built, 0, masker);

    struct batch batch = {.body.rest = slice_after(buffer_slice(&built.bytes), BATCH_HEADER_SIZE)};
    ck_assert(memmem(batch.body.rest.data, batch.body.rest.length, "=kept", 5));
    struct frame frame = {0};
    ck_assert(batch_has_frame(&batch) && batch_next_frame(&batch, &frame, &(uint64_t){0}));
    struct entry entry = entry_load(frame.bytes);
    ck_assert(entry.time == sent.time && entry.severity == sent.severity);
    assert_slice(batch.origin.labels, "{\"password\":\"****\"}");
    assert_slice(entry.attributes, "{\"db.password\":\"***\"}");
    ck_assert(slice_starts_with(slice_after(entry.line, 6), SLICE("******")));
    buffer_free(&built.bytes);
    masker_free(masker);
    regex_free(regex);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, rig_close);
    tcase_add_loop_test(tests, an_entry_is_its_line_and_what_the_carrier_said, 0,
                        COUNT_OF(entries));
    tcase_add_test(tests, the_labels_of_text_are_defaults);
    tcase_add_loop_test(tests, masks_cover_all_of_an_entry_but_its_header, 0, 2);
}
