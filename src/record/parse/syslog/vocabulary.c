#include "record/parse/syslog/vocabulary.h"

#include <pthread.h>
#include <stdint.h>

#include "base/memory.h"

enum { LOWER_CASE = 0x20, SLOT_COUNT = 1024 };

static const char *const levels[] = {
    "alert", "crit",          "critical", "debug",  "emerg", "emergency", "err",  "error",  "fatal",
    "info",  "informational", "notice",   "severe", "trace", "verbose",   "warn", "warning"};

static const char *const prose[] = {
    "a",          "about",        "accepted",   "access",      "added",
    "after",      "all",          "already",    "an",          "and",
    "another",    "any",          "are",        "at",          "attempt",
    "bad",        "be",           "because",    "been",        "before",
    "but",        "by",           "can",        "cannot",      "caught",
    "closed",     "closing",      "complete",   "completed",   "configuration",
    "connect",    "connected",    "connecting", "connection",  "connections",
    "could",      "created",      "deleted",    "denied",      "did",
    "disconnect", "disconnected", "do",         "does",        "done",
    "during",     "each",         "errors",     "exception",   "exiting",
    "expired",    "failed",       "failure",    "finished",    "for",
    "found",      "from",         "full",       "got",         "had",
    "has",        "have",         "hello",      "how",         "i",
    "if",         "illegal",      "in",         "information", "invalid",
    "is",         "it",           "its",        "last",        "listening",
    "loaded",     "loading",      "lost",       "message",     "missing",
    "my",         "no",           "not",        "note",        "nothing",
    "now",        "of",           "ok",         "on",          "opened",
    "our",        "out",          "panic",      "please",      "reason",
    "received",   "refused",      "rejected",   "reloading",   "removed",
    "restarting", "running",      "sending",    "sent",        "shutting",
    "some",       "something",    "started",    "starting",    "status",
    "stopped",    "stopping",     "success",    "successful",  "successfully",
    "that",       "the",          "there",      "these",       "this",
    "timeout",    "to",           "too",        "trying",      "unable",
    "unexpected", "unknown",      "usage",      "using",       "waiting",
    "was",        "we",           "were",       "what",        "when",
    "while",      "will",         "with",       "you",         "your"};

static const char *const subjects[] = {
    "account", "admin",  "alarm",       "application", "authentication", "backup",
    "battery", "cache",  "certificate", "check",       "client",         "clock",
    "command", "config", "cpu",         "data",        "database",       "device",
    "disk",    "door",   "down",        "download",    "event",          "fan",
    "file",    "group",  "health",      "heartbeat",   "high",           "interface",
    "job",     "kernel", "key",         "lease",       "license",        "link",
    "load",    "lock",   "log",         "login",       "logout",         "low",
    "memory",  "module", "network",     "new",         "node",           "operation",
    "order",   "packet", "password",    "payment",     "peer",           "pool",
    "port",    "power",  "process",     "query",       "queue",          "read",
    "ready",   "reboot", "reload",      "request",     "response",       "restart",
    "retry",   "route",  "scan",        "send",        "server",         "service",
    "session", "set",    "shutdown",    "signal",      "socket",         "start",
    "stop",    "sync",   "system",      "task",        "temperature",    "test",
    "thread",  "time",   "transaction", "up",          "update",         "upgrade",
    "upload",  "user",   "volume",      "worker",      "write"};

/* A hash table, since every record from a host named in letters alone is looked up. */
static struct slot {
    const char *word;
    enum word_class class;
} slots[SLOT_COUNT];

static bool spells(struct slice word, const char *known)
{
    for (size_t i = 0; i < word.length; i++) {
        if ((word.data[i] | LOWER_CASE) != known[i])
            return false;
    }
    return known[word.length] == '\0';
}

/* The word's slot, or the empty one that it would take. */
static struct slot *find_slot(struct slice word)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < word.length; i++)
        hash = hash * 31 + (uint8_t)(word.data[i] | LOWER_CASE);
    while (slots[hash % SLOT_COUNT].word && !spells(word, slots[hash % SLOT_COUNT].word))
        hash++;
    return &slots[hash % SLOT_COUNT];
}

static void add_words(const char *const *words, size_t count, enum word_class class)
{
    for (size_t i = 0; i < count; i++)
        *find_slot(slice_from_text(words[i])) = (struct slot){words[i], class};
}

static void fill_slots(void)
{
    add_words(levels, COUNT_OF(levels), WORD_LEVEL);
    add_words(prose, COUNT_OF(prose), WORD_PROSE);
    add_words(subjects, COUNT_OF(subjects), WORD_SUBJECT);
}

enum word_class vocabulary_classify(struct slice word)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_slots);
    return find_slot(word)->class;
}
