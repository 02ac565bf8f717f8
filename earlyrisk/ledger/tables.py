"""The ledger's tables as they are today; `migrations/` builds them. Times are seconds since 1970, UTC."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

# Ids sort by code point on both databases.
ID = Text().with_variant(Text(collation="C"), "postgresql")
UNPUBLISHED = text("published_to IS NULL")
CHECKPOINTS = text("k IN (1, 100, 500, 1000)")  # the rounds at which subjects are ranked

streams = Table(
    "streams",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", ID, nullable=False, unique=True),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("uuid", Text, nullable=False),
    Column("name", ID, nullable=False, unique=True),
    Column("stream_id", ForeignKey("streams.id"), nullable=False),
    Column("model", Text, nullable=False),
    Column("model_hash", Text, nullable=False),
    Column("policy", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("label", Integer, nullable=False),
)

# One row a subject and run: where the subject stands now. `state` may hold text, so no view shows it.
states = Table(
    "states",
    metadata,
    Column("run_id", Integer, primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("k", Integer, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("unjudged", Integer, nullable=False),
    Column("late", Integer, nullable=False),
    Column("score", Double, nullable=False),
    Column("peak", Double, nullable=False),
    Column("state", LargeBinary, nullable=False),
)

assessments = Table(
    "assessments",
    metadata,
    Column("run_id", Integer, primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("k", Integer, primary_key=True),
    Column("post", ID, nullable=False),
    Column("content_hash", BigInteger, nullable=False),
    Column("score", Double, nullable=False),
    Column("threshold", Double),
    Column("risk", Double),
    Column("depression", Double),
    Column("stress", Double),
    Column("severity", Integer),
    Column("judged", Boolean, nullable=False),
    Column("late", Boolean, nullable=False),
    Column("written_at", Double),
    Column("received_at", Double, nullable=False),
    Column("committed_at", Double, nullable=False),
    Index("assessments_post", "run_id", "subject", "post", unique=True),
    Index("assessments_checkpoints", "run_id", "k", "subject", "score", postgresql_where=CHECKPOINTS).ddl_if(
        dialect="postgresql"
    ),
)

# One row a commit, so that throughput and lag over time never scan the assessments.
batches = Table(
    "batches",
    metadata,
    Column("run_id", Integer, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("received_at", Double, nullable=False),
    Column("committed_at", Double, nullable=False),
    Index("batches_time", "run_id", "committed_at"),
)

# `message` is the record as JSON, exactly as the topic gets it. `published_to` is the topic's identity.
alerts = Table(
    "alerts",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("k", Integer, nullable=False),
    Column("score", Double, nullable=False),
    Column("post", ID, nullable=False),
    Column("message", Text, nullable=False),
    Column("received_at", Double, nullable=False),
    Column("committed_at", Double, nullable=False),
    Column("published_at", Double),
    Column("published_to", Text),
    Index("alerts_outbox", "stream_id", postgresql_where=UNPUBLISHED, sqlite_where=UNPUBLISHED),
)

# The text of an alert's evidence, by its place in the alert. Filled only under `--keep-text`.
excerpts = Table(
    "excerpts",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("text", Text, nullable=False),
)

rejections = Table(
    "rejections",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("subject", ID),
    Column("reason", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("committed_at", Double, nullable=False),
    Column("published_at", Double),
    Column("published_to", Text),
    Index("rejections_outbox", "stream_id", postgresql_where=UNPUBLISHED, sqlite_where=UNPUBLISHED),
)

# How far a run has read each partition. `missed` counts offsets that Kafka no longer had.
offsets = Table(
    "offsets",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("topic_id", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("next_offset", BigInteger, nullable=False),
    Column("missed", BigInteger, nullable=False),
)

# Keyed hashes of erased subjects, and their key.
forgotten = Table("forgotten", metadata, Column("digest", Text, primary_key=True))
secrets = Table("secrets", metadata, Column("forget_key", Text, primary_key=True))

# Holds a row only inside `forget`'s transaction; the triggers allow no delete without it.
erasing = Table("erasing", metadata, Column("subject", ID, primary_key=True))
