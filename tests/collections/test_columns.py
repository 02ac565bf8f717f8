"""Which column fills which role, and what happens when that is not clear."""

import re
import shlex

import pytest

from earlyrisk.collections import read
from earlyrisk.errors import InputError
from tests.collections.layouts import json_lines, said, write

LONG = "The ferry was late and I stood on the quay for an hour, and then came the part that matters."
CUT = f"{LONG[:40]}… https://t.example/x"
IN_ORDER = {"kim": ["first", "second"]}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("author,subject,body\nkim,Re: rota,a\nlee,Re: rota,b\n", {"kim": ["a"], "lee": ["b"]}),
        ("from,subject,body\nkim,The new rota,a\nkim,My day off,b\n", {"kim": ["a", "b"]}),
        ("subject,author,text\ns01,kim,a\ns02,lee,b\n", {"s01": ["a"], "s02": ["b"]}),
        ("subject,author,text\nKim Roe,,a\n", {"Kim Roe": ["a"]}),
        ("subject,from,text\np1,web,a\np1,app,b\n", {"p1": ["a", "b"]}),
        ("user_id,username,text\n1,kim,a\n1,kimberly,b\n2,kim,c\n", {"1": ["a", "b"], "2": ["c"]}),
        ("AuthorID,Author,Content\n1,kim,a\n1,kimberly,b\n", {"1": ["a", "b"]}),
        ("user_id,username,text\n,kim,a\n", {"kim": ["a"]}),
        ("user,author,text\nkim,kim,a\n", {"kim": ["a"]}),
        ("user,sender,text\nkim,web,a\n", {"kim": ["a"]}),
        (f'user,text,full_text\nkim,"{CUT}","{LONG}"\nkim,short,\n', {"kim": [LONG, "short"]}),
        (f'user,text,original\nkim,"{CUT}","{LONG}"\nkim,short,\n', {"kim": [LONG, "short"]}),
        (f'user,text,body\nkim,"{LONG[:30]}","{LONG}"\n', {"kim": [LONG]}),
        (f'user,text,note\nkim,"{CUT}",a reader wrote this\n', {"kim": [CUT]}),
        ("user,body,selftext\nkim,a reply,\nkim,,a post\n", {"kim": ["a reply", "a post"]}),
        ("user,post,text,comment\nkim,t3_x1,a post,12\n", {"kim": ["a post"]}),
        ("user,sent,text\nkim,2024-03-02 08:00,second\nkim,2024-03-01 08:00,first\n", IN_ORDER),
        ("user,fecha,text\nkim,14/03/2024,second\nkim,02/03/2024,first\n", IN_ORDER),
        ("user,ts,text\nkim,1700000900.5,second\nkim,1700000000.5,first\n", IN_ORDER),
        ("user,published,text\nkim,2 March 2024,second\nkim,1 March 2024,first\n", IN_ORDER),
        ("user,day,hour,text\nkim,2024-03-01,10:00,second\nkim,2024-03-01,9:00,first\n", IN_ORDER),
        (
            "user,joined,at,text\nkim,2020-01-01,2024-03-02,second\nkim,2020-01-01,2024-03-01,first\n",
            IN_ORDER,
        ),
        ("user,time,date,text\nkim,3,2024-03-02,second\nkim,9,2024-03-01,first\n", IN_ORDER),
        (
            "user,date,created_utc,text\nkim,2023-11-14,1700000900,second\nkim,2023-11-14,1700000000,first\n",
            IN_ORDER,
        ),
        ("user,karma,version,text\nkim,1700000900,1.2.11,first\nkim,1700000000,1.2.10,second\n", IN_ORDER),
        ("user,year,month,day,text\nkim,2024,10,1,second\nkim,2024,9,30,first\n", IN_ORDER),
        ("user,Zeit,text\nkim,26/01/24,second\nkim,25/01/24,first\n", IN_ORDER),
        ("user,author_date,text\nkim,2024-03-02,second\nkim,2024-03-01,first\n", IN_ORDER),
        (
            "user,user_date,sent,text\nkim,2020-01-01,2024-03-02,second\nkim,2020-01-01,2024-03-01,first\n",
            IN_ORDER,
        ),
        ("user,content\nkim,<p>a<br>b &amp; c</p>\n", {"kim": ["a\nb & c"]}),
        ("user,text\nkim,<p>a</p>\nkim,b &amp; c\n", {"kim": ["<p>a</p>", "b &amp; c"]}),
        (",user,text\n2024-03-02,kim,second\n2024-03-01,kim,first\n", IN_ORDER),
        (
            'user,posted,text\nkim,"Mar 2, 2024 · 8:00 PST",second\nkim,"Mar 2, 2024 · 9:00 CET",first\n',
            IN_ORDER,
        ),
        ('"user","text"\n"1","kim","first"\n"2","kim","second"\n', IN_ORDER),
        ('user,text\nYour id,How are you?\n"{""ImportId"":1}",x\nkim,a\n', {"kim": ["a"]}),
        ("user,scraped_at,text\nkim,2024-03-02,first\nkim,2024-03-01,second\n", IN_ORDER),
        ("user,post_id,comment_id,text\nkim,p,1,first\nkim,p,2,second\n", IN_ORDER),
    ],
)
def test_the_first_rows_settle_a_role(tmp_path, table, expected):
    assert said(write(tmp_path / "a.csv", table)) == expected


def test_a_text_column_that_is_empty_in_the_first_rows_is_still_read(tmp_path):
    path = write(tmp_path / "a.csv", "user,body,selftext\n" + "ada,x,\n" * 1001 + "kim,,a post\n")
    assert said(path)["kim"] == ["a post"]


@pytest.mark.parametrize(
    "table",
    [
        "post_id,title,selftext,author,comment_author,comment_body\np,T,opening,mo,kim,a\np,T,opening,mo,lee,b\n",
        "id,title,author,commenter,comment\np,T,mo,kim,a\np,T,mo,lee,b\n",
        "title,author,comment\nT,kim,a\nT,lee,b\n",
        "post_title,author,body\nT,kim,a\nT,lee,b\n",
    ],
)
def test_a_comment_is_not_mixed_with_the_post_that_it_answers(tmp_path, table):
    posts = read(write(tmp_path / "a.csv", table)).posts()
    assert [(post.subject, post.content) for post in posts] == [("kim", "a"), ("lee", "b")]


def test_ids_that_count_the_rows_of_two_files_merge_nobody(tmp_path):
    for name in ("train", "test"):
        write(tmp_path / f"{name}.csv", f"id,text\n0,{name}\n")
    with pytest.raises(InputError, match="would merge people"):
        read(tmp_path)
    assert said(tmp_path, subject="-") == {"test:1": ["test"], "train:1": ["train"]}


@pytest.mark.parametrize(
    ("table", "note"),
    [
        ("user,posted,text\nkim,2 days ago,a\n", '"posted" holds no dates'),
        ("user,created_utc,text\nkim,1.70E+09,a\n", "rounded the times"),
        ("user,text\nkim,b'a'\n", "lists or bytes"),
    ],
)
def test_a_column_that_has_lost_its_meaning_is_noted(tmp_path, table, note):
    (found,) = read(write(tmp_path / "a.csv", table)).notes
    assert note in found.reason


def test_a_subject_line_is_a_title_unless_it_answers_another(tmp_path):
    path = write(tmp_path / "a.csv", "author,subject,body\nkim,A bad week,a\nlee,RE: A bad week,b\n")
    assert [post.content for post in read(path).posts()] == ["A bad week\na", "b"]


@pytest.mark.parametrize(
    "day", [20240302, 20240302.0, "20240302", 202403020000, 1709337600 * 10**6, 1709337600 * 10**9]
)
def test_a_number_may_be_a_day_or_count_in_any_unit(tmp_path, day):
    path = write(tmp_path / "a.jsonl", json_lines([{"user": "kim", "date": day, "text": "a"}]))
    assert f"{read(path).first_time:%F %T}" == "2024-03-02 00:00:00"


def test_among_offsets_in_seconds_none_is_taken_for_a_day(tmp_path):
    rows = [{"user": "kim", "time": time, "text": str(time)} for time in (30000000, 20240302, 500)]
    assert said(write(tmp_path / "a.jsonl", json_lines(rows))) == {"kim": ["500", "20240302", "30000000"]}


def test_a_time_found_by_its_values_does_not_change_a_posts_id(tmp_path):
    path = write(tmp_path / "a.csv", "user,sent,text\nkim,2024-03-01,a\nkim,2024-03-02,a\n")
    timed, untimed = (list(read(path, columns=columns).posts()) for columns in ({}, {"time": "-"}))
    assert [post.id for post in timed] == [post.id for post in untimed]
    assert [post.time.day for post in timed] == [1, 2]


@pytest.mark.parametrize(
    ("table", "names"),
    [
        ("author,subject,body\nkim,Rota,a\nlee,Rota,b\n", '"subject" and "author" could each be the subject'),
        ("sender,subject,body\nkim,Rota,a\nlee,Rota,b\n", '"subject" and "sender"'),
        ("name,subject,body\nKim,My day off,a\n", '"subject" and "name"'),
        ("author,subject,body\nkim,Week 1,a\nlee,Week 2,b\n", '"subject" and "author"'),
        ("user,post_time,text\nkim,45321.5,a\n", "a number, not a date"),
        ("patient_id,author,text\n1,kim,a\n", '"patient_id" and "author"'),
        ("user,text,body\nkim,one thing,another thing\n", '"text" and "body" could each be the text'),
        (
            "user,opened,closed,text\nkim,2024-03-01,2024-06-01,a\n",
            '"opened" and "closed" could each be the time',
        ),
        ("user,time,created_at,text\nkim,2024-03-01,2020-06-01,a\n", '"time" and "created_at"'),
        ("subject,body\nRe: rota,a\n", "holds subject lines"),
    ],
)
def test_a_tie_is_refused_with_both_names(tmp_path, table, names):
    with pytest.raises(InputError, match=names):
        read(write(tmp_path / "a.csv", table))


COMMENT = {"author": "kim", "body": "a", "id": "x"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "user,author,text\na,b,x\n"),
        ("a.csv", "user.id,user_id,author,text\n1,2,b,x\n"),
        ("a.csv", "user,text,text\na,one thing,another thing\n"),
        ("a.csv", "user,said at,sent at,text\na,2024-01-01,2024-06-01,x\n"),
        ("a.csv", 'user,"in, local",out,text\na,2024-01-01,2024-06-01,x\n'),
        ("a.csv", "user,scraped at,text\na,2024-01-01,x\n"),
        ("a.csv", "date,text\n2024-01-01,x\n"),
        ("a.csv", "user,date,text\na,01/02/2024,x\n"),
        ("a.csv", "user,date,text\na,soon,x\n"),
        ("a.csv", "user,label,text\na,1,x\na,0,y\n"),
        ("a.csv", "user,gold,class,text\na,1,0,x\n"),
        ("a.jsonl", json_lines([{**COMMENT, "created_utc": "01/02/2024"}])),
        ("a.jsonl", json_lines([{**COMMENT, "created_utc": "soon"}])),
        ("a.json", '[{"nick": "a", "number": 0, "content": "x", "date": "01/02/2024"}]'),
        ("a.json", '[{"submission": {"target": true, "body": "x", "created_utc": "01/02/2024"}}]'),
        ("tweets.js", 'window.YTD.tweets.part0 = [{"tweet": {"full_text": "x"}}]'),
    ],
)
def test_each_piece_of_advice_works(cli, tmp_path, name, content):
    path = write(tmp_path / name, content)
    first = cli("convert" if "scraped" in str(content) else "inspect", path)
    options = re.findall(r"--columns ('[^']+'|[\w.=-]+)", first.err)
    options = [option for option in options if option != "subject=NAME"]
    assert options
    for option in options:
        result = cli("inspect", path, "--json", "--columns", *shlex.split(option))
        assert (result.code, result.err) == (0, "")
        assert result.json["posts"]


def test_inspect_and_run_say_how_the_file_was_read(cli, tmp_path, light_bundle):
    path = write(
        tmp_path / "a.csv",
        "Author,sent,Body\nkim,0001-01-01,tea\nkim,2024-03-01,tea\nlee,2024-03-01,tea\nNone,,x\n",
    )
    facts = cli("inspect", path, "--json").json
    assert {role: name for role, name in facts["columns"].items() if name} == {
        "subject": "Author",
        "text": "Body",
        "time": "sent",
    }
    assert [(each["count"], each["first"]) for each in facts["notes"]] == [(1, f"{path} line 2")]
    assert re.search(r"(?s)subject +Author.*time +sent.*no author.*not a real date", cli("inspect", path).out)
    told = cli("run", path, "--model", light_bundle, "--json").err
    assert "columns: subject=Author; text=Body; time=sent\nskipped 1: there is no author" in told


def test_one_person_wrote_every_row(tmp_path):
    write(tmp_path / "comments.csv", "id,date,body\nc1,2024-03-02,second\n")
    write(tmp_path / "posts.csv", "id,date,title,body\np1,2024-03-01,T,first\n")
    write(tmp_path / "votes.csv", "id,direction\nv1,up\n")
    inbox = write(tmp_path / "messages.csv", "from,to,body\nkim,lee,mine\nlee,kim,theirs\n")
    assert said(tmp_path, person="me") == {"me": ["first", "second"]}
    assert sorted(said(tmp_path, person="kim")["kim"]) == ["first", "mine", "second"]
    assert said(inbox, person="kim") == {"kim": ["mine", "theirs"]}
    assert "another author" in read(inbox, columns={"person": "kim"}).notes[0].reason
    with pytest.raises(InputError, match="not both"):
        said(inbox, person="kim", subject="from")
