#include "record/parse/syslog/vocabulary.h"

#include "base/memory.h"
#include "record/reading.h"

enum { LOWER_CASE = 0x20, SLOT_COUNT = 1024 };

static const char *const levels[] = {
    "alert", "crit",          "critical", "debug",  "emerg", "emergency", "err",  "error",  "fatal",
    "info",  "informational", "notice",   "severe", "trace", "verbose",   "warn", "warning"};

static const char *const prose[] = {"a",           "about",       "accept",
                                    "accepted",    "access",      "added",
                                    "after",       "all",         "allow",
                                    "already",     "an",          "and",
                                    "another",     "any",         "as",
                                    "at",          "attempt",     "bad",
                                    "be",          "because",     "been",
                                    "before",      "but",         "by",
                                    "can",         "cannot",      "caught",
                                    "close",       "closed",      "closing",
                                    "complete",    "completed",   "configuration",
                                    "connect",     "connected",   "connecting",
                                    "connection",  "connections", "could",
                                    "created",     "dbg",         "delete",
                                    "deleted",     "denied",      "deny",
                                    "did",         "disconnect",  "disconnected",
                                    "do",          "does",        "done",
                                    "drop",        "during",      "each",
                                    "errors",      "exception",   "exiting",
                                    "expired",     "fail",        "failed",
                                    "failure",     "finished",    "for",
                                    "found",       "from",        "full",
                                    "get",         "got",         "hello",
                                    "how",         "i",           "if",
                                    "illegal",     "in",          "inf",
                                    "information", "invalid",     "it",
                                    "its",         "last",        "listen",
                                    "listening",   "loaded",      "loading",
                                    "lost",        "message",     "missing",
                                    "my",          "no",          "not",
                                    "note",        "nothing",     "now",
                                    "ok",          "on",          "opened",
                                    "or",          "our",         "out",
                                    "panic",       "pass",        "please",
                                    "put",         "reason",      "received",
                                    "refused",     "reject",      "rejected",
                                    "reloading",   "removed",     "restarting",
                                    "running",     "sending",     "sent",
                                    "shutting",    "so",          "some",
                                    "something",   "started",     "starting",
                                    "status",      "stopped",     "stopping",
                                    "success",     "successful",  "successfully",
                                    "that",        "the",         "there",
                                    "these",       "this",        "timeout",
                                    "to",          "too",         "trying",
                                    "unable",      "unexpected",  "unknown",
                                    "usage",       "using",       "waiting",
                                    "we",          "what",        "when",
                                    "while",       "with",        "wrn",
                                    "you",         "your"};

static const char *const verbs[] = {"are", "had", "has",  "have", "is",
                                    "of",  "was", "went", "were", "will"};

static const char *const streams[] = {"stderr", "stdout"};

static const char *const subjects[] = {
    "account",  "admin",     "alarm",       "application", "audit",       "authentication",
    "backup",   "battery",   "begin",       "block",       "cache",       "certificate",
    "check",    "client",    "clock",       "command",     "commit",      "config",
    "cpu",      "create",    "data",        "database",    "device",      "disk",
    "door",     "down",      "download",    "end",         "event",       "fan",
    "file",     "group",     "head",        "health",      "heartbeat",   "high",
    "insert",   "interface", "job",         "kernel",      "key",         "lease",
    "license",  "link",      "load",        "lock",        "log",         "login",
    "logout",   "low",       "memory",      "metric",      "module",      "network",
    "new",      "node",      "notify",      "open",        "operation",   "order",
    "packet",   "password",  "patch",       "payment",     "peer",        "ping",
    "pool",     "port",      "post",        "power",       "process",     "query",
    "queue",    "read",      "ready",       "reboot",      "reload",      "request",
    "response", "restart",   "result",      "retry",       "route",       "scan",
    "select",   "send",      "server",      "service",     "session",     "set",
    "shutdown", "signal",    "snapshot",    "socket",      "start",       "stats",
    "stop",     "sync",      "system",      "task",        "temperature", "test",
    "thread",   "time",      "transaction", "up",          "update",      "upgrade",
    "upload",   "user",      "volume",      "worker",      "write"};

static const char *const jargon[] = {
    "db",  "go",  "id",  "io",  "ip",  "rx",  "tx",  "ui",  "arp", "dhcp", "dns",  "http", "https",
    "lan", "ntp", "ssh", "ssl", "tcp", "tls", "udp", "usb", "vpn", "wan",  "wifi", "wlan"};

static const char *const parts[] = {"ath",   "bond", "cpu",  "eno", "enp", "ens", "eth",
                                    "ether", "ipv",  "nvme", "ppp", "sda", "sdb", "tty",
                                    "tun",   "vlan", "wlan", "wlp", "lan", "wan"};

/* In their usual spelling, since a host that is named after one is mostly in lower case. */
static const char *const protocols[] = {
    "802.1X", "802.1x", "BGP", "DHCP",    "ICMP", "IGMP", "IKE",   "IPSec", "IPsec", "L2TP",
    "LACP",   "LLDP",   "NFS", "OpenVPN", "OSPF", "PoE",  "PPP",   "PPPoE", "PPTP",  "SMB",
    "SNMP",   "SSH",    "STP", "TLS",     "UPnP", "UPS",  "Wi-Fi", "WiFi"};

/* Those of over three letters that hosts often have. */
static const char *const domains[] = {
    "arpa",       "cloud",   "cluster", "corp",        "domain",    "example",
    "home",       "host",    "info",    "intern",      "internal",  "intra",
    "intranet",   "invalid", "local",   "localdomain", "localhost", "localnet",
    "mgmt",       "network", "office",  "online",      "private",   "prod",
    "production", "site",    "stage",   "staging",     "tech",      "test"};

/* A hash table, since every record from a host named in letters alone is looked up. */
static struct slot {
    const char *word;
    enum word_class class;
} slots[SLOT_COUNT];

bool vocabulary_label_endings[VOCABULARY_ENDING_COUNT];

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
    for (size_t i = 0; i < count; i++) {
        struct slice word = slice_from_text(words[i]);
        *find_slot(word) = (struct slot){words[i], class};
        if (class >= WORD_STREAM)
            vocabulary_label_endings[vocabulary_ending(word)] = true;
    }
}

static __attribute__((constructor)) void fill_slots(void)
{
    add_words(levels, COUNT_OF(levels), WORD_LEVEL);
    add_words(prose, COUNT_OF(prose), WORD_PROSE);
    add_words(verbs, COUNT_OF(verbs), WORD_VERB);
    add_words(streams, COUNT_OF(streams), WORD_STREAM);
    add_words(subjects, COUNT_OF(subjects), WORD_SUBJECT);
    add_words(jargon, COUNT_OF(jargon), WORD_SUBJECT);
}

static bool is_among(struct slice word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (spells(word, words[i]))
            return true;
    }
    return false;
}

bool vocabulary_is_part(struct slice stem)
{
    return is_among(stem, parts, COUNT_OF(parts));
}

bool vocabulary_is_domain(struct slice label)
{
    return label.length <= 3 || is_among(label, domains, COUNT_OF(domains));
}

bool vocabulary_is_protocol(struct slice word)
{
    if (word.data[0] > 'Z')
        return false;
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        struct slice rest = word;
        if (word.data[0] == protocols[i][0] &&
            reading_take_text(&rest, slice_from_text(protocols[i])) &&
            (rest.length == 0 || (reading_take(&rest, 'v') && decimal_span(rest) == 1)))
            return true;
    }
    return false;
}

enum word_class vocabulary_classify(struct slice word)
{
    return find_slot(word)->class;
}
