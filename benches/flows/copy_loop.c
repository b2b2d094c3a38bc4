/* Copies each message's key and body to another topic, at least once, until SIGTERM.
 *
 * Usage: copy_loop FROM TO CONSUMER_PROPERTY=VALUE... -- PRODUCER_PROPERTY=VALUE...
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The wheel of confluent-kafka has the library but not its header, so this is the part of its stable ABI in use. */
enum { PRODUCER = 0, CONSUMER = 1, ANY_PARTITION = -1, COPY = 2, BLOCK = 4, FOR_EVER = -1, NO_OFFSET = -168 };
typedef struct {
    int err;
    void *topic;
    int32_t partition;
    void *payload;
    size_t len;
    void *key;
    size_t key_len;
} Message;
void *rd_kafka_conf_new(void);
int rd_kafka_conf_set(void *conf, const char *name, const char *value, char *error, size_t size);
void rd_kafka_conf_set_dr_msg_cb(void *conf, void (*report)(void *client, const Message *message, void *opaque));
void *rd_kafka_new(int type, void *conf, char *error, size_t size);
void *rd_kafka_topic_new(void *client, const char *name, void *conf);
void *rd_kafka_topic_partition_list_new(int size);
void *rd_kafka_topic_partition_list_add(void *list, const char *topic, int32_t partition);
int rd_kafka_poll_set_consumer(void *client);
int rd_kafka_subscribe(void *client, const void *list);
Message *rd_kafka_consumer_poll(void *client, int timeout_ms);
void rd_kafka_message_destroy(Message *message);
int rd_kafka_produce(void *topic, int32_t partition, int flags, void *payload, size_t len, const void *key,
                     size_t key_len, void *opaque);
int rd_kafka_flush(void *client, int timeout_ms);
int rd_kafka_commit(void *client, const void *offsets, int async);
int rd_kafka_consumer_close(void *client);
int rd_kafka_last_error(void);
const char *rd_kafka_err2str(int code);

static volatile sig_atomic_t stopping;

static void stop(int signal_number) { stopping = signal_number; }

static void fail(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

static void check(int code) {
    if (code && code != NO_OFFSET) fail(rd_kafka_err2str(code));
}

static void report(void *client, const Message *message, void *opaque) { check(message->err); }

/* Takes properties up to `--` or the end, and moves `arguments` past them. */
static void *connect_as(int type, char ***arguments) {
    char error[512];
    void *conf = rd_kafka_conf_new();
    for (char *name; (name = *(*arguments)++) && strcmp(name, "--");) {
        char *value = strchr(name, '=');
        if (!value) fail("a property needs a value");
        *value++ = 0;
        if (rd_kafka_conf_set(conf, name, value, error, sizeof error)) fail(error);
    }
    if (type == PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf, report);
    void *client = rd_kafka_new(type, conf, error, sizeof error);
    if (!client) fail(error);
    return client;
}

int main(int argc, char **argv) {
    signal(SIGTERM, stop);
    char **properties = argv + 3;
    void *consumer = connect_as(CONSUMER, &properties);
    void *producer = connect_as(PRODUCER, &properties);
    void *from = rd_kafka_topic_partition_list_new(1), *to = rd_kafka_topic_new(producer, argv[2], NULL);
    rd_kafka_topic_partition_list_add(from, argv[1], ANY_PARTITION);
    check(rd_kafka_poll_set_consumer(consumer));
    check(rd_kafka_subscribe(consumer, from));

    for (time_t committed = time(NULL); !stopping;) {
        Message *m = rd_kafka_consumer_poll(consumer, 100);
        if (m) {
            check(m->err);
            if (rd_kafka_produce(to, ANY_PARTITION, COPY | BLOCK, m->payload, m->len, m->key, m->key_len, NULL))
                check(rd_kafka_last_error());
            rd_kafka_message_destroy(m);
        }
        /* As a flow does: each second, wait for the acknowledgements, and only then commit. */
        if (time(NULL) != committed) {
            check(rd_kafka_flush(producer, FOR_EVER));
            check(rd_kafka_commit(consumer, NULL, 1));
            committed = time(NULL);
        }
    }
    check(rd_kafka_flush(producer, FOR_EVER));
    check(rd_kafka_commit(consumer, NULL, 0));
    check(rd_kafka_consumer_close(consumer));
    return 0;
}
