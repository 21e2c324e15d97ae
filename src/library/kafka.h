/* librdkafka, loaded at its first call. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "library/library.h"

#define rd_kafka_conf_destroy LAZY(rdkafka, rd_kafka_conf_destroy)
#define rd_kafka_conf_get LAZY(rdkafka, rd_kafka_conf_get)
#define rd_kafka_conf_new LAZY(rdkafka, rd_kafka_conf_new)
#define rd_kafka_conf_set LAZY(rdkafka, rd_kafka_conf_set)
#define rd_kafka_conf_set_events LAZY(rdkafka, rd_kafka_conf_set_events)
#define rd_kafka_destroy LAZY(rdkafka, rd_kafka_destroy)
#define rd_kafka_err2str LAZY(rdkafka, rd_kafka_err2str)
#define rd_kafka_event_destroy LAZY(rdkafka, rd_kafka_event_destroy)
#define rd_kafka_event_error LAZY(rdkafka, rd_kafka_event_error)
#define rd_kafka_event_error_is_fatal LAZY(rdkafka, rd_kafka_event_error_is_fatal)
#define rd_kafka_event_error_string LAZY(rdkafka, rd_kafka_event_error_string)
#define rd_kafka_event_log LAZY(rdkafka, rd_kafka_event_log)
#define rd_kafka_event_message_count LAZY(rdkafka, rd_kafka_event_message_count)
#define rd_kafka_event_message_next LAZY(rdkafka, rd_kafka_event_message_next)
#define rd_kafka_event_type LAZY(rdkafka, rd_kafka_event_type)
#define rd_kafka_fatal_error LAZY(rdkafka, rd_kafka_fatal_error)
#define rd_kafka_last_error LAZY(rdkafka, rd_kafka_last_error)
#define rd_kafka_new LAZY(rdkafka, rd_kafka_new)
#define rd_kafka_producev LAZY(rdkafka, rd_kafka_producev)
#define rd_kafka_queue_destroy LAZY(rdkafka, rd_kafka_queue_destroy)
#define rd_kafka_queue_get_main LAZY(rdkafka, rd_kafka_queue_get_main)
#define rd_kafka_queue_io_event_enable LAZY(rdkafka, rd_kafka_queue_io_event_enable)
#define rd_kafka_queue_poll LAZY(rdkafka, rd_kafka_queue_poll)
#define rd_kafka_set_log_queue LAZY(rdkafka, rd_kafka_set_log_queue)
#define rd_kafka_topic_destroy LAZY(rdkafka, rd_kafka_topic_destroy)
#define rd_kafka_topic_new LAZY(rdkafka, rd_kafka_topic_new)
