/* The keys that logging libraries write, and what each gives a record. Only for json_keys.c. */
#pragma once

#include <stdint.h>

#include "base/short_slice.h"

enum part {
    PART_MESSAGE,
    PART_LEVEL,
    PART_TIME,
    PART_HOST,
    PART_APP,
    PART_PID,
    PART_MSGID,
    PART_FACILITY,
    PART_COUNT,
    PART_NONE = PART_COUNT /* the key is only a sign */
};

/* Keys that tell which library wrote the object. */
enum sign {
    SIGN_PYTHON = 1 << 0,
    SIGN_HOSTNAME = 1 << 1,
    SIGN_LEVEL = 1 << 2,
    SIGN_SERILOG_TIME = 1 << 3,
    SIGN_SERILOG_LEVEL = 1 << 4,
    SIGN_SYSLOG = 1 << 5,
    SIGN_WINDOWS = 1 << 6,
    SIGN_OPENTELEMETRY = 1 << 7,
    SIGN_MONGODB = 1 << 8,
    SIGN_DOTNET = 1 << 9,
    SIGN_NEXTCLOUD = 1 << 10,
    SIGN_MONOLOG = 1 << 11,
    SIGN_GELF = 1 << 12,
    SIGN_SHIPPER = 1 << 13, /* a program that adds the sender's name to what it passes on */
    SIGN_REQUEST = 1 << 14, /* the record is about an HTTP request */
    SIGN_TARGET = 1 << 15,  /* it is about some place that a program turned to */
    SIGN_SERILOG_MESSAGE = 1 << 16,
    SIGN_FACILITY = 1 << 17,    /* which may be syslog's, or a building */
    SIGN_SYSTEM_CALL = 1 << 18, /* Node's errors name the host that the call was for */
    SIGN_TIMESTAMP = 1 << 19,
};

/* How a value is read. */
enum take {
    TAKE_MESSAGE,
    TAKE_JOURNAL_MESSAGE,
    TAKE_LEVEL,
    TAKE_PYTHON_LEVEL,
    TAKE_SYSLOG_LEVEL,
    TAKE_LEVEL_NAME,
    TAKE_OTEL_LEVEL,
    TAKE_LEVEL_LETTER,
    TAKE_TIME,
    TAKE_BARE_TIME,
    TAKE_SECONDS,
    TAKE_SHIPPING_TIME,
    TAKE_HOST,
    TAKE_HOSTNAME,
    TAKE_OWN_HOST,
    TAKE_APP,
    TAKE_LOGGER_NAME,
    TAKE_PID,
    TAKE_INTEGER_PID,
    TAKE_MSGID,
    TAKE_FACILITY,
};

struct json_key {
    struct slice key;
    uint8_t take;
    uint8_t part;
    uint32_t sign;
    uint32_t needs; /* a sign without which the key may mean anything */
};

enum { JSON_MOST_KEYS = 192, JSON_KEY_SLOT_BITS = 12, JSON_KEY_SLOTS = 1 << JSON_KEY_SLOT_BITS };

/* For each part, the first usable key wins. */
extern const struct json_key json_key_table[];
extern const size_t json_key_count;

/* A hash table of the keys' numbers, counted from 1. It is so sparse that most other keys meet an
 * empty slot. */
extern uint8_t json_key_slots[JSON_KEY_SLOTS];

static inline size_t json_key_slot(struct slice key)
{
    const unsigned char *bytes = (const unsigned char *)key.data;
    uint32_t outline = (uint32_t)key.length << 16 | bytes[key.length - 1] * 256U | bytes[0];
    return outline * 0x9e3779b1U >> (32 - JSON_KEY_SLOT_BITS);
}

ALWAYS_INLINE const struct json_key *json_key_find(struct slice key)
{
    if (key.length == 0)
        return NULL;
    for (size_t slot = json_key_slot(key); json_key_slots[slot];
         slot = (slot + 1) % JSON_KEY_SLOTS) {
        const struct json_key *known = &json_key_table[json_key_slots[slot] - 1];
        if (short_slice_equals(key, known->key))
            return known;
    }
    return NULL;
}
