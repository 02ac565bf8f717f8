"""The report in real Firefox."""

from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.runs import list_runs
from earlyrisk.web.report import write_report
from tests.web.browsers import firefox
from tests.web.trial import play_trial, write


def test_every_page_of_the_report_works(tmp_path):
    db, report = tmp_path / "ledger.db", tmp_path / "report.html"
    play_trial(db)
    play_trial(db, "strict", policy="threshold:0.8")
    write(db, ("weary", 2, "0.7 passive invented words"))
    engine = open_ledger(db)
    write_report(engine, list_runs(engine), report, with_text=True)
    with firefox(tmp_path) as page:
        page.open(report.as_uri(), "", "Review queue")
        page.each("tbody a", "node.click()")
        page.wait_for("Written 2025-03-02 08:30 UTC")
        assert page.texts("blockquote") == ["0.7 passive invented words"]
        page.each("#blur", "node.click()")
        assert "invented" not in page.texts("main")[0]

        page.open(report.as_uri(), "run=trial&view=alerts", "1 to 25 of 33")
        page.each("#Next", "node.click()")
        page.wait_for("26 to 33 of 33")
        page.open(report.as_uri(), "run=trial", "31 of 40 labelled")
        assert page.series()["True alerts"] == ([1, 2, 3, 4, 5], [6, 6, 7, 6, 5])
        assert len(page.texts(".plot .xaxislayer-above")) == 4

        page.resize(400)
        page.open(report.as_uri(), "view=compare", "Scroll sideways")
        assert "Difference from trial" in page.text()
        assert page.script("document.documentElement.scrollWidth") <= 400
        assert page.complaints == []
