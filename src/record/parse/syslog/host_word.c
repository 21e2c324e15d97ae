#include "record/parse/syslog/host_word.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/memory.h"
#include "record/parse/syslog/header_word.h"
#include "record/parse/syslog/vocabulary.h"
#include "record/priority.h"
#include "record/reading.h"
#include "record/time/zone_abbreviation.h"

static bool is_link(struct slice name)
{
    return name.length && header_word(HEADER_WORD_HOST, name).length == name.length &&
           !memchr(name.data, ':', name.length) && name.data[name.length - 1] != '.';
}

/* It may name its link, as in "fe80::1%eth0". */
static bool is_ipv6_address(struct slice word)
{
    const char *mark = memchr(word.data, '%', word.length);
    if (mark && is_link(slice_between(mark + 1, word.data + word.length)) &&
        slice_is_keyword(slice_head(word, 5), "fe80:"))
        word = slice_between(word.data, mark);
    char text[INET6_ADDRSTRLEN] = {0};
    struct in6_addr address;
    if (word.length >= sizeof text)
        return false;
    memcpy(text, word.data, word.length);
    return inet_pton(AF_INET6, text, &address) == 1;
}

static bool is_letters(struct slice word)
{
    return reading_take_letters(&word).length > 0 && word.length == 0;
}

bool host_word_is_evident(struct slice word)
{
    size_t letters = 0;
    size_t dots = 0;
    for (size_t i = 0; i < word.length; i++) {
        char byte = word.data[i];
        if (byte >= 'a' && byte <= 'z') {
            letters++;
            continue;
        }
        if (byte == ':')
            return is_ipv6_address(word);
        if (!header_word_allows(HEADER_WORD_HOST, byte))
            return false;
        letters += byte >= 'A' && byte != '_';
        dots += byte == '.';
    }
    if (letters == word.length || word.data[0] == '-' || word.data[0] == '.')
        return false;
    /* A full stop ends a sentence, or a whole domain name. */
    if (word.data[word.length - 1] == '.')
        return letters > 0 && dots > 1 && word.data[word.length - 2] != '.';
    return letters > 0 || dots == 3;
}

/* "Started", and not "MikroTik" or "NAS". */
static bool is_capitalised(struct slice word)
{
    for (size_t i = 1; i < word.length; i++) {
        if (!islower((unsigned char)word.data[i]))
            return false;
    }
    return isupper((unsigned char)word.data[0]);
}

static bool belongs_to_time(struct slice word)
{
    return word.data[0] <= 'Z' &&
           (zone_abbreviation_is_known(word) || slice_equals(word, SLICE("AM")) ||
            slice_equals(word, SLICE("PM")) || slice_equals(word, SLICE("DST")));
}

static bool has_ending(struct slice word, const char *const *endings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(endings[i]);
        if (word.length > length + 2 &&
            tolower((unsigned char)word.data[word.length - 1]) == endings[i][length - 1] &&
            slice_is_keyword(slice_after(word, word.length - length), endings[i]))
            return true;
    }
    return false;
}

/* "org.example.Job", "server.js" or "nginx.service" */
static bool names_code(struct slice word, bool has_tag)
{
    static const char *const endings[] = {".c",  ".conf", ".cpp", ".exe", ".go", ".java",
                                          ".js", ".log",  ".php", ".py",  ".rb", ".service"};
    const char *dot = memrchr(word.data, '.', word.length);
    if (!dot)
        return false;
    struct slice last = slice_between(dot + 1, word.data + word.length);
    /* "www.example.com.py" is in Paraguay. */
    bool is_domain = has_tag && memchr(word.data, '.', word.length) != dot;
    return (word.data[0] >= 'a' && last.length > 2 && is_capitalised(slice_head(last, 2))) ||
           (!is_domain && has_ending(word, endings, COUNT_OF(endings)));
}

/* "django.request ERROR". A host may stand before a level too, so the name must be unlike one: it
 * has no digit or hyphen, and ends in no domain. */
static bool names_logger(struct slice word, struct slice next)
{
    struct slice last = reading_take_letters(&word);
    bool is_dotted = slice_starts_with(word, SLICE("."));
    while (reading_take(&word, '.') || reading_take(&word, '_'))
        last = reading_take_letters(&word);
    return is_dotted && word.length == 0 && vocabulary_classify(next) == WORD_LEVEL &&
           !vocabulary_is_domain(last);
}

bool host_word_names_thread(struct slice word)
{
    size_t length = word.length;
    while (length && decimal_is_digit(word.data[length - 1]))
        length--;
    if (length == word.length || length < strlen("Thread-") || word.data[length - 1] != '-')
        return false;
    struct slice thread = slice_between(word.data + length - strlen("thread-"), word.data + length);
    /* Tomcat has its port before "exec", unlike a host such as "ci-exec-1". */
    return slice_is_keyword(thread, "thread-") ||
           (decimal_is_digit(thread.data[0]) &&
            slice_equals(slice_after(thread, 1), SLICE("-exec-")));
}

/* "eth0", "v1.2" or "500ms" */
static bool names_part_or_amount(struct slice word)
{
    struct slice stem = reading_take_letters(&word);
    if (decimal_span(word) == 0)
        return false;
    if (stem.length)
        return vocabulary_is_part(stem) || (slice_equals(stem, SLICE("v")) && word.length > 2 &&
                                            word.data[1] == '.' && decimal_is_digit(word.data[2]));
    word = slice_after(word, decimal_span(word));
    return word.length <= 2 && is_letters(word);
}

struct slice host_word_level(struct slice word)
{
    struct slice rest = word;
    struct slice level = reading_take_letters(&rest);
    if (level.length == 2 && reading_take(&rest, '(') && reading_take_number(&rest, 3, &(int){0}) &&
        reading_take(&rest, ')'))
        return level;
    if (!vocabulary_may_end_in_label(word))
        return (struct slice){0};
    rest = slice_after(rest, decimal_span(rest));
    struct slice facility = slice_between(word.data, rest.data);
    if (reading_take(&rest, '|'))
        reading_take_letters(&rest);
    bool dotted = reading_take(&rest, '.');
    if (dotted || reading_take(&rest, ':'))
        level = reading_take_letters(&rest);
    if (rest.length || vocabulary_classify(level) != WORD_LEVEL)
        return (struct slice){0};
    bool is_domain = dotted && (level.data[0] >= 'a') == (word.data[0] >= 'a') &&
                     slice_is_keyword(level, "info") && !priority_is_facility(facility);
    return is_domain ? (struct slice){0} : level;
}

bool host_word_fits_tag(struct slice word, struct slice app, bool has_pid)
{
    /* "DHCP Server:" */
    if (!has_pid && vocabulary_is_protocol(word) && vocabulary_classify(app) != WORD_UNKNOWN &&
        is_capitalised(app))
        return false;
    if (!is_letters(word))
        return host_word_is_evident(word) && host_word_level(word).length == 0 &&
               (has_pid || !(names_code(word, true) || names_logger(word, app) ||
                             host_word_names_thread(word)));
    if (belongs_to_time(word))
        return false;
    enum word_class class = vocabulary_classify(word);
    if (has_pid)
        return class < WORD_STREAM;
    if (class >= WORD_PROSE)
        return false;
    return (class == WORD_UNKNOWN && !is_capitalised(word)) ||
           vocabulary_classify(app) < WORD_PROSE;
}

bool host_word_starts_event(struct slice text)
{
    if (slice_starts_with(text, SLICE("CEF:")) || slice_starts_with(text, SLICE("LEEF:")))
        return true;
    if (reading_take(&text, '%'))
        return text.length > 0 && (text.data[0] == '%' || isupper((unsigned char)text.data[0]));
    /* "1,2026/03/04" and "system,info", and not "1,000" or "well, then". */
    struct slice word = header_word(HEADER_WORD_TAG, text);
    const char *comma = word.length ? memchr(word.data, ',', word.length - 1) : NULL;
    return comma && decimal_span(slice_between(comma + 1, word.data + word.length)) != 3;
}

/* "[main] ", "{" or "key=" */
static bool starts_with_data(struct slice text)
{
    text = slice_after(text, header_word(HEADER_WORD_HOST, text).length);
    return reading_take(&text, '=') || reading_take(&text, '[') || reading_take(&text, '{');
}

/* The "- ann [04/Mar" or "GET /" that follows the client's address in an access line. */
static bool follows_client(struct slice word, struct slice message)
{
    if (decimal_is_digit(word.data[0]) && reading_take_letters(&message).length)
        return slice_starts_with(message, SLICE(" /"));
    if (!reading_take_text(&message, SLICE("- ")))
        return false;
    message = slice_after(message, header_word(HEADER_WORD_TAG, message).length);
    return reading_take_text(&message, SLICE(" [")) && decimal_span(message) == 2;
}

static bool is_capitals(struct slice word)
{
    for (size_t i = 0; i < word.length; i++) {
        if (!isupper((unsigned char)word.data[i]) && word.data[i] != '_')
            return false;
    }
    return true;
}

/* Whether a message shows that it starts here, and not a word earlier: by a capital, by data, by a
 * tag with a space in it, or by one of syslogd's own phrases. */
static bool shows_own_start(struct slice message)
{
    if (isupper((unsigned char)message.data[0]) || starts_with_data(message) ||
        slice_starts_with(message, SLICE("-- MARK")) ||
        slice_starts_with(message, SLICE("last message repeated")))
        return true;
    message = slice_after(message, header_word(HEADER_WORD_TAG, message).length);
    struct slice second = header_word(HEADER_WORD_TAG, slice_trim(message));
    return second.length && second.data[second.length - 1] == ':';
}

/* "auto-update finished" or "log_rotate failed after 3 s": a name of words alone that ends in a
 * common one, and then a verb that would lack its subject. */
static bool is_subject_of(struct slice word, struct slice message)
{
    static const char *const endings[] = {"ed"};
    struct slice last = reading_take_letters(&word);
    while (reading_take(&word, '-') || reading_take(&word, '_'))
        last = reading_take_letters(&word);
    struct slice verb = reading_take_letters(&message);
    if (word.length || last.length <= 2 || vocabulary_classify(last) == WORD_UNKNOWN ||
        !has_ending(verb, endings, COUNT_OF(endings)) || verb.data[0] < 'a')
        return false;
    reading_take(&message, '.');
    return message.length == 0 || slice_starts_with(message, SLICE(" in ")) ||
           slice_starts_with(message, SLICE(" after ")) ||
           slice_starts_with(message, SLICE(" with ")) ||
           slice_starts_with(message, SLICE(" successfully"));
}

bool host_word_fits_message(struct slice word, struct slice message, bool is_expected)
{
    static const char *const endings[] = {"ed", "ing", "ion", "ment", "ly", "ity", "ure"};
    /* "LOGIN_FAILED user=ann" */
    if (memchr(word.data, '_', word.length) && starts_with_data(message) && is_capitals(word))
        return false;
    struct slice rest = message;
    struct slice next = reading_take_letters(&rest);
    if (next.length && next.data[0] >= 'a' && reading_take(&rest, ' ') &&
        vocabulary_classify(next) == WORD_VERB)
        return false;
    if (!is_expected && vocabulary_is_protocol(word))
        return host_word_starts_event(message);
    if (!is_letters(word))
        return host_word_is_evident(word) && !names_code(word, false) &&
               !names_part_or_amount(word) && !follows_client(word, message) &&
               !host_word_names_thread(word) &&
               (is_expected || !(is_subject_of(word, message) || names_logger(word, next)));
    enum word_class class = vocabulary_classify(word);
    if (class >= WORD_PROSE || message.length == 0)
        return false;
    if (host_word_starts_event(message))
        return true;
    bool opens_sentence = class == WORD_SUBJECT || has_ending(word, endings, COUNT_OF(endings));
    if (is_capitalised(word))
        return !opens_sentence && starts_with_data(message);
    /* Windows names its hosts in capitals, as programs do their actions: "KNOCK port=22". */
    if (is_capitals(word))
        return !opens_sentence &&
               (message.data[0] == '{' ||
                (!is_capitals(next) && next.data[0] <= 'Z' && !starts_with_data(message)));
    /* A capital shows where the sentence really starts, as in "staging Started in 2 s". */
    if (opens_sentence)
        return next.length && is_capitalised(next) && vocabulary_classify(next) != WORD_UNKNOWN;
    for (size_t i = 0; i < word.length; i++) {
        if (isupper((unsigned char)word.data[i]))
            return true; /* "MikroTik" */
    }
    /* Few words have two letters, so the vocabulary knows them. */
    return is_expected || word.length == 2 || slice_equals(word, SLICE("localhost")) ||
           shows_own_start(message);
}
