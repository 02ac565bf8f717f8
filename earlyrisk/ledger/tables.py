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
FIRST = text("follows IS NULL")
WAITING = text("waiting_since IS NOT NULL")
TAKEN = text("taken_by IS NOT NULL")
CHECKPOINTS = text("k IN (1, 100, 500, 1000)")  # the rounds at which subjects are ranked

streams = Table(
    "streams",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", ID, nullable=False, unique=True),
    Column("keep_posts", Double),  # seconds after every run has read a post; null is for ever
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
    Column("role", Text, nullable=False),
    Column("driver", Text),
    Column("unfinished", Boolean, nullable=False),
    Column("source_id", Integer),  # the run whose assessments this one shares, up to its own states' `k`
)

# The policy's bar in each round, for a run that shares another's assessments.
bars = Table(
    "bars",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("k", Integer, primary_key=True),
    Column("threshold", Double),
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
    Column("moved", Boolean, nullable=False),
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
    Column("active", Double),
    Column("passive", Double),
    Column("self_harm", Double),
    Column("past", Double),
    Index("assessments_post", "run_id", "subject", "post", "content_hash", unique=True),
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

# A run's own alerts and follow-ups, whether it is live or not. Its measures come from these.
findings = Table(
    "findings",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("k", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("follows", Text),
    Column("score", Double, nullable=False),
    Column("sign", Text),
    Column("post", ID, nullable=False),
    Column("received_at", Double, nullable=False),
    Column("committed_at", Double, nullable=False),
    Column("message", Text, nullable=False),
    Index("findings_alert", "run_id", "subject", unique=True, postgresql_where=FIRST, sqlite_where=FIRST),
)

# `alerts` and `followups` are a stream's notices: the findings that its live runs have told people of.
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

followups = Table(
    "followups",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("subject", ID, primary_key=True),
    Column(
        "number", Integer, primary_key=True
    ),  # among the subject's notices, of which the alert is the first
    Column("id", Text, nullable=False, unique=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("k", Integer, nullable=False),
    Column("message", Text, nullable=False),
    Column("committed_at", Double, nullable=False),
    Column("published_at", Double),
    Column("published_to", Text),
    Index("followups_outbox", "stream_id", postgresql_where=UNPUBLISHED, sqlite_where=UNPUBLISHED),
)

# One row for each alerted subject: their last notice, and their place in the review queue.
cases = Table(
    "cases",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("alert_id", Text, nullable=False),
    Column("notices", Integer, nullable=False),
    Column("last_run_id", Integer, nullable=False),
    Column("last_k", Integer, nullable=False),
    Column("last_written_at", Double),
    Column("last_sign", Text),
    Column("covered", Integer, nullable=False),  # how many of the notices have been reviewed
    Column("reviews", Integer, nullable=False),
    Column("sign", Text),  # the gravest among the others
    Column("gravity", Integer, nullable=False),
    Column("waiting_since", Double),
    Column("taken_by", Text),
    Column("taken_until", Double),
    Column("taken_in", Text),  # the window, which tells apart reviewers who share a name
    Index(
        "cases_queue",
        "stream_id",
        "gravity",
        "waiting_since",
        "subject",
        postgresql_where=WAITING,
        sqlite_where=WAITING,
    ),
    Index("cases_taken", "stream_id", "taken_by", postgresql_where=TAKEN, sqlite_where=TAKEN),
)

# A note may quote a post, so no view shows it.
reviews = Table(
    "reviews",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("id", Text),
    Column("verdict", Text, nullable=False),
    Column("reviewer", Text),
    Column("covers", Integer, nullable=False),
    Column("sign", Text),
    Column("wait_seconds", Double, nullable=False),
    Column("reviewed_at", Double, nullable=False),
    Column("note", Text),
)

# The text of a finding's evidence, by its place in the finding. Filled only under `--keep-text`.
excerpts = Table(
    "excerpts",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("subject", ID, primary_key=True),
    Column("k", Integer, primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("text", Text, nullable=False),
)

# What a run has rejected and not assessed since. A live run also puts it in the stream's `rejections`.
unassessed = Table(
    "unassessed",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("subject", ID),
    Column("message", Text, nullable=False),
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

# Where a run stood on a partition at a time, so that posts can be deleted some time after they were read.
read_marks = Table(
    "read_marks",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("topic_id", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("marked_at", Double, primary_key=True),
    Column("next_offset", BigInteger, nullable=False),
)

followers = Table(
    "followers",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("receiver", Text, nullable=False),
    Column("retired", Boolean, nullable=False),
)

# `id` is a notice's.
deliveries = Table(
    "deliveries",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("follower", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("delivered_at", Double),
    Column("error", Text),
)

# Keyed hashes of erased subjects, and their keys: this ledger's own, and any that came with an erasure.
forgotten = Table(
    "forgotten",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("forget_key", Text, nullable=False),
)
secrets = Table(
    "secrets", metadata, Column("forget_key", Text, primary_key=True), Column("own", Boolean, nullable=False)
)

# Holds a row only inside `forget`'s transaction; the triggers allow no delete without it.
erasing = Table("erasing", metadata, Column("subject", ID, primary_key=True))
