"""The monitor on Kafka: the Faust worker, its Redis cache and relay, replay, and following alerts."""

DAY = 86_400
PARTITIONS = 12  # of a new posts topic
SESSION_TIMEOUT = 10.0  # seconds of silence before a worker's partitions go to the others
STALL_TIMEOUT = 60.0  # seconds for which unread posts may wait with no progress before that is a fault
