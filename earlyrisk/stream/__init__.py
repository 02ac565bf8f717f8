"""The monitor on Kafka: the Faust worker, its Redis cache and relay, replay, and following alerts."""

PARTITIONS = 12  # of a new posts topic
SESSION_TIMEOUT = 10.0  # seconds of silence before a worker's partitions go to the others
