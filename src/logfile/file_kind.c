#include "logfile/file_kind.h"

#include "base/memory.h"
#include "record/reading.h"
#include "record/time/calendar.h"

enum { TAR_MARK_AT = 257, TEXT_PER_STRAY = 32, FEW_STRAYS = 3 };

static bool is_among(struct slice word, const char *list)
{
    for (struct slice rest = slice_from_text(list); rest.length;) {
        if (slice_equals(word, slice_next_item(&rest)))
            return true;
    }
    return false;
}

static struct slice last_part(struct slice path)
{
    const char *slash = memrchr(path.data, '/', path.length);
    return slash ? slice_after(path, (size_t)(slash + 1 - path.data)) : path;
}

/* The name up to its first dot, or to a date or a number that rotation added. */
static struct slice stem_of(const char *path)
{
    struct slice name = last_part(slice_from_text(path));
    size_t end = 0;
    while (end < name.length && name.data[end] != '.' &&
           !(strchr("-_", name.data[end]) && decimal_span(slice_after(name, end + 1)) >= 4))
        end++;
    return slice_head(name, end);
}

bool file_kind_is_database(struct slice head)
{
    return slice_starts_with(head, SLICE("SQLite format 3\0"));
}

/* A run of NULs counts once, since a crash or logrotate's copytruncate leaves them in text. */
static bool is_text(struct slice head)
{
    size_t strays = 0;
    size_t others = 0;
    for (size_t i = 0; i < head.length; i++) {
        unsigned char byte = (unsigned char)head.data[i];
        if (byte == '\0')
            strays += i && head.data[i - 1];
        else if (byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\033')
            strays++;
        else
            others++;
    }
    return strays <= others / TEXT_PER_STRAY || (strays < FEW_STRAYS && strays < others);
}

const char *file_kind_of_binary(struct slice head, const char *path)
{
    if (slice_starts_with(head, SLICE("LPKSHHRH")))
        return "it is a systemd journal; use `journalctl --file FILE -o short-iso-precise | "
               "logpond import -`";
    if (slice_starts_with(head, SLICE("ElfFile\0")))
        return "it is a Windows event log; export it as text or as JSON lines";
    if (file_kind_is_database(head))
        return "it is a packed or piped SQLite database; give it as a plain file";
    if (slice_starts_with(head, SLICE("PK\3\4")) ||
        (head.length > TAR_MARK_AT &&
         (slice_starts_with(slice_after(head, TAR_MARK_AT), SLICE("ustar\0")) ||
          slice_starts_with(slice_after(head, TAR_MARK_AT), SLICE("ustar  \0")))))
        return "it is a tar or zip archive; unpack it, and import the folder";
    if (is_among(stem_of(path), "wtmp btmp utmp lastlog faillog") && head.length &&
        memchr(head.data, '\0', head.length))
        return "it is a binary list of logins; `last` and `lastlog` show those";
    return is_text(head) ? NULL : "it is binary, and not text";
}

static bool take_date(struct slice text, int64_t *noon)
{
    int numbers[3];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        size_t digits = i ? 2 : 4;
        if (i && text.length && strchr("-_./", text.data[0]))
            text = slice_after(text, 1);
        if (decimal_span(text) < digits || !reading_take_number(&text, digits, &numbers[i]))
            return false;
    }
    if (decimal_span(text) || numbers[0] < 1990 || numbers[0] > 2099 ||
        !calendar_is_date(numbers[0], numbers[1], numbers[2]))
        return false;
    *noon = calendar_days(numbers[0], numbers[1], numbers[2]) * DAY + DAY / 2;
    return true;
}

int64_t file_kind_date(const char *path)
{
    int64_t noon = NEVER;
    for (const char *at = path; *at; at++) {
        if (at == path || !decimal_is_digit(at[-1]))
            take_date(slice_from_text(at), &noon);
    }
    return noon;
}

struct slice file_kind_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return last_part(slice_between(path, slash ? slash : path));
}

struct slice file_kind_app(const char *path)
{
    struct slice stem = stem_of(path);
    struct slice folder = file_kind_folder(path);
    if (is_among(folder, "nginx apache2 httpd apt mysql postgresql redis squid audit"))
        return folder;
    /* A name with a digit is more likely a host's, or a container's. */
    bool has_digit = false;
    for (size_t i = 0; i < stem.length; i++)
        has_digit |= decimal_is_digit(stem.data[i]);
    if (has_digit || is_among(stem, "- syslog messages log logs all current out output stdout "
                                    "stderr stdin debug error errors error_log"))
        return (struct slice){0};
    return stem;
}
