/* librdkafka's mock of a Kafka cluster, on loopback, for tests/e2e/kafka_cluster.py.
 *
 * It prints the addresses of its brokers, which count from 1. Then it obeys the lines of standard
 * input until that ends, and answers each with "ok":
 *
 *     topic NAME PARTITIONS     makes a topic, led by the brokers in turn
 *     topic-error NAME ERROR    gives that error in the topic's metadata, until it is NO_ERROR
 *     down BROKER, up BROKER
 *     delay BROKER MILLISECONDS holds back its answers
 *     fail ERROR COUNT          fails the next produce requests
 *     mend                      forgets those failures that are still to come
 */
#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <librdkafka/rdkafka_mock.h>

enum { BROKERS = 3, PRODUCE_REQUEST = 0 };

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static rd_kafka_resp_err_t error_named(const char *name)
{
    const struct rd_kafka_err_desc *errors = NULL;
    size_t count = 0;
    rd_kafka_get_err_descs(&errors, &count);
    for (size_t i = 0; i < count; i++) {
        if (errors[i].name && strcmp(errors[i].name, name) == 0)
            return errors[i].code;
    }
    fprintf(stderr, "no error is called %s\n", name);
    abort();
}

static bool make_topic(rd_kafka_mock_cluster_t *cluster, const char *name, int partitions)
{
    rd_kafka_resp_err_t failure = rd_kafka_mock_topic_create(cluster, name, partitions, 1);
    for (int i = 0; !failure && i < partitions; i++)
        failure = rd_kafka_mock_partition_set_leader(cluster, name, i, i % BROKERS + 1);
    return !failure;
}

static bool obey(rd_kafka_mock_cluster_t *cluster, const char *line)
{
    char verb[64] = "";
    char first[64] = "";
    char second[64] = "";
    sscanf(line, "%63s %63s %63s", verb, first, second);
    if (strcmp(verb, "topic") == 0)
        return make_topic(cluster, first, number(second));
    if (strcmp(verb, "down") == 0)
        return !rd_kafka_mock_broker_set_down(cluster, number(first));
    if (strcmp(verb, "up") == 0)
        return !rd_kafka_mock_broker_set_up(cluster, number(first));
    if (strcmp(verb, "delay") == 0)
        return !rd_kafka_mock_broker_set_rtt(cluster, number(first), number(second));

    if (strcmp(verb, "topic-error") == 0) {
        rd_kafka_mock_topic_set_error(cluster, first, error_named(second));
    } else if (strcmp(verb, "fail") == 0) {
        for (int i = 0; i < number(second); i++)
            rd_kafka_mock_push_request_errors(cluster, PRODUCE_REQUEST, 1, error_named(first));
    } else if (strcmp(verb, "mend") == 0) {
        rd_kafka_mock_clear_request_errors(cluster, PRODUCE_REQUEST);
    } else {
        return false;
    }
    return true;
}

int main(void)
{
    char line[512];
    rd_kafka_t *host = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, line, sizeof line);
    rd_kafka_mock_cluster_t *cluster = host ? rd_kafka_mock_cluster_new(host, BROKERS) : NULL;
    if (!cluster) {
        fputs("cannot start the mock cluster\n", stderr);
        return EXIT_FAILURE;
    }
    setlinebuf(stdout);
    puts(rd_kafka_mock_cluster_bootstraps(cluster));
    while (fgets(line, sizeof line, stdin))
        puts(obey(cluster, line) ? "ok" : "failed");
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(host);
    return EXIT_SUCCESS;
}
