"""The monitor on Kafka: the Faust worker, its Redis cache and relay, replay, and following alerts."""

DAY = 86_400
PARTITIONS = 12  # of a new posts topic
SESSION_TIMEOUT = 10.0  # seconds of silence before a worker's partitions go to the others
STALL_TIMEOUT = 60.0  # seconds for which unread posts may wait with no progress before that is a fault


def counted(number: int, one: str, many: str = "") -> str:
    """Return "1 alert" or "2 alerts". Give `many` where it is more than an added s."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
