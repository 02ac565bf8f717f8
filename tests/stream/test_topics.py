import json
from contextlib import closing

import msgspec
from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource

from earlyrisk import Post
from tests.stream.rig import invent, until

POSTS = list(invent(1200, 40))


def group_offsets(rig):
    group = f"earlyrisk.{rig.name}.{rig.rows('SELECT uuid FROM runs')[0][0][:8]}"
    with rig.admin() as admin:
        return group, admin.list_group_offsets(group)[group]


def test_a_worker_started_before_its_topics_and_a_replay_sent_twice_assess_each_post_once(rig):
    rig.worker().ready()
    rig.send(POSTS)
    rig.send(POSTS)
    rig.check(POSTS)
    assert len(rig.read("decisions")) == rig.status()["alerts"]


def test_a_replay_killed_and_restarted_assesses_each_post_once_in_order(rig, tmp_path):
    path = tmp_path / "posts.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(POSTS))
    rig.worker().ready()
    killed = rig.start("replay", path, "--run", rig.name, "--rate", 100)
    until(lambda: rig.assessed() > 50)
    killed.kill()
    assert rig.start("replay", path, "--run", rig.name).wait(60) == 0
    rig.check(POSTS)


def test_offsets_reset_to_zero_or_to_the_end_repeat_and_skip_nothing(rig):
    worker = rig.worker()
    rig.send(POSTS[:400])
    rig.settle()
    until(lambda: sum(place.offset for place in group_offsets(rig)[1].values()) == 400)
    for start, to_end in ((400, False), (800, True)):
        assert worker.stop() == 0
        rig.send(POSTS[start : start + 400])
        (group, parts), (_, ends) = group_offsets(rig), rig.topics.extent("posts")
        with rig.admin() as admin:
            reset = {part: OffsetAndMetadata(ends[part.partition] * to_end, "", -1) for part in parts}
            admin.alter_group_offsets(group, reset)
        assert sum(place.offset for place in group_offsets(rig)[1].values()) == (start + 400) * to_end
        worker = rig.worker()
        rig.check(POSTS[: start + 400])


def test_one_subject_on_two_partitions_loses_nothing_and_alerts_once(rig):
    first, _ = rig.worker().ready(), rig.worker().ready()
    first.says("reading partitions", times=2)
    with closing(rig.topics.producer()) as producer:
        for number in range(600):
            value = json.dumps({"subject": "a", "text": "gloom", "id": str(number)}).encode()
            producer.send(rig.topics.names["posts"], value, partition=number % 4).get(30)
    assert rig.settle()["alerts"] == 1
    rows = rig.rows("SELECT k, post FROM assessments ORDER BY k")
    assert [k for k, _ in rows] == list(range(1, 601))
    for partition in range(4):
        assert [int(post) for _, post in rows if int(post) % 4 == partition] == list(range(partition, 600, 4))


def test_topics_made_again_are_read_from_their_start_and_filled_again(rig):
    rig.worker()
    message = json.dumps({"subject": "a", "text": "gloom"}).encode()
    rig.send_raw([message, message, b"?"], partition=0)
    rig.settle()
    alerts, rejections, old = rig.read("decisions"), rig.read("rejected"), rig.topics.ensure()
    with rig.admin() as admin:
        admin.delete_topics(list(rig.topics.names.values()))
    until(lambda: not set(rig.topics.ensure().values()) & set(old.values()))
    rig.send_raw([message] * 5, partition=0)  # the same offsets, and no ids: still other posts
    assert rig.settle()["posts"] == 7
    assert (rig.read("decisions"), rig.read("rejected")) == (alerts, rejections)


def test_messages_deleted_unread_are_reported(rig):
    rig.send_raw([json.dumps({"subject": "a", "text": "tea"}).encode()] * 5, partition=1)
    with rig.admin() as admin:
        admin.delete_records({TopicPartition(rig.topics.names["posts"], 1): 3})
    rig.worker().says("Kafka deleted 3 unread messages of partition 1")
    assert rig.settle().items() >= {"posts": 2, "missed": 3}.items()


def test_an_aborted_transaction_is_not_assessed_and_is_no_gap(rig):
    rig.worker().ready()
    with closing(rig.topics.producer(transactional_id=rig.name)) as producer:
        producer.init_transactions()
        for subject, end in (("aborted", producer.abort_transaction), ("kept", producer.commit_transaction)):
            producer.begin_transaction()
            value = msgspec.json.encode(Post(subject, "tea"))
            producer.send(rig.topics.names["posts"], value, partition=0).get(30)
            end()
    until(rig.assessed)
    assert rig.settle()["missed"] == 0
    assert rig.rows("SELECT subject FROM assessments") == [("kept",)]


def test_topics_that_others_made_stop_expiring_unless_an_operator_chose_that(rig):
    names, week = rig.topics.names, {"retention.ms": str(7 * 86_400_000)}
    with rig.admin() as admin:
        made = {
            names["posts"]: {},
            names["decisions"]: {"configs": week},
            names["rejected"]: {"configs": week},
        }
        admin.create_topics(made, wait_for_metadata=True)
        rig.topics.ensure()
        until(lambda: rig.topics.retention_days() == dict.fromkeys(names) | {"rejected": 7})
        own = admin.describe_configs([ConfigResource("topic", names["posts"])])["topic"][names["posts"]]
    assert (own["retention.ms"]["value"], own["max.message.bytes"]["value"]) == ("-1", str(32 * 2**20))
    assert rig.status()["warnings"] == [
        f"{names['rejected']} deletes messages after 7 days, read or not (retention.ms)"
    ]


def test_a_compacted_topic_is_corrected_and_what_it_lost_is_counted(rig):
    name = rig.topics.names["posts"]
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    with rig.admin() as admin, closing(rig.topics.producer()) as producer:
        admin.create_topics({name: {"num_partitions": 1, "configs": eager}}, wait_for_metadata=True)
        for number in range(12):
            value, time = msgspec.json.encode(Post("a", "tea", str(number))), 10**12 + 1000 * number
            producer.send(name, value, b"a", timestamp_ms=time).get(30)
    until(lambda: len(rig.read("posts")) == 2)  # the last of the closed segments, and the open one
    rig.worker().says("Kafka deleted 10 unread messages of partition 0")
    assert rig.settle()["warnings"] == ["10 messages were deleted from Kafka before this run read them"]
    assert rig.assessed() == 2


def test_settings_that_a_broker_s_policy_forbids_do_not_keep_a_topic_from_being_made(rig, monkeypatch):
    create = KafkaAdminClient.create_topics

    def under_a_policy(admin, topics, **how):  # a real policy is a Java class inside the broker
        if any("configs" in shape for shape in topics.values()):
            raise errors.PolicyViolationError
        return create(admin, topics, **how)

    monkeypatch.setattr(KafkaAdminClient, "create_topics", under_a_policy)
    assert rig.topics.ensure().keys() == rig.topics.names.keys()
    until(lambda: rig.topics.warnings() == [])
