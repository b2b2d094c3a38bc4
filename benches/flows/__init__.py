"""The `flows` workload: reshape JSON events from file to file, and pass them from one Kafka topic to another."""

import confluent_kafka

from harness import Setup, print_environment

from . import files, kafka


def run(setup: Setup) -> None:
    print_environment(setup, f"librdkafka {confluent_kafka.libversion()[0]}")
    events, reshaped = files.run(setup)
    kafka.run(setup, events, reshaped)
