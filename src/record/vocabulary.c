#include "record/vocabulary.h"

#include <stdlib.h>

#include "base/memory.h"

enum { WORD_SIZE = 16, LOWER_CASE = 0x20 };

/* Each list is in alphabetical order. */

static const char levels[][WORD_SIZE] = {
    "alert",  "crit",  "critical", "debug", "emerg",         "emergency",
    "err",    "error", "fatal",    "info",  "informational", "notice",
    "severe", "trace", "verbose",  "warn",  "warning",
};

static const char prose[][WORD_SIZE] = {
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
    "while",      "will",         "with",       "you",         "your",
};

static const char subjects[][WORD_SIZE] = {
    "account",   "admin",    "alarm",       "application", "authentication",
    "backup",    "battery",  "cache",       "certificate", "check",
    "client",    "clock",    "command",     "config",      "cpu",
    "data",      "database", "device",      "disk",        "door",
    "down",      "download", "event",       "fan",         "file",
    "firewall",  "group",    "health",      "heartbeat",   "high",
    "interface", "job",      "kernel",      "key",         "lease",
    "license",   "link",     "load",        "lock",        "log",
    "login",     "logout",   "low",         "memory",      "module",
    "network",   "new",      "node",        "operation",   "order",
    "packet",    "password", "payment",     "peer",        "pool",
    "port",      "power",    "process",     "query",       "queue",
    "read",      "ready",    "reboot",      "reload",      "request",
    "response",  "restart",  "retry",       "route",       "scan",
    "send",      "server",   "service",     "session",     "set",
    "shutdown",  "signal",   "socket",      "start",       "stop",
    "sync",      "system",   "task",        "temperature", "test",
    "thread",    "time",     "transaction", "up",          "update",
    "upgrade",   "upload",   "user",        "volume",      "worker",
    "write",
};

static int compare(const void *left, const void *right)
{
    int by_initial = *(const unsigned char *)left - *(const unsigned char *)right;
    return by_initial ? by_initial : memcmp(left, right, WORD_SIZE);
}

enum word_class vocabulary_classify(struct slice word)
{
    char key[WORD_SIZE] = {0};
    if (word.length >= sizeof key)
        return WORD_UNKNOWN;
    for (size_t i = 0; i < word.length; i++)
        key[i] = (char)(word.data[i] | LOWER_CASE);
    if (bsearch(key, levels, COUNT_OF(levels), WORD_SIZE, compare))
        return WORD_LEVEL;
    if (bsearch(key, prose, COUNT_OF(prose), WORD_SIZE, compare))
        return WORD_PROSE;
    return bsearch(key, subjects, COUNT_OF(subjects), WORD_SIZE, compare) ? WORD_SUBJECT
                                                                          : WORD_UNKNOWN;
}
