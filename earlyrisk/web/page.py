"""The page as one HTML document, with its style and scripts inside."""

import re
import secrets
from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from earlyrisk.errors import InputError
from earlyrisk.ledger.queries import Row
from earlyrisk.metrics.decisions import HEADINGS
from earlyrisk.web.results_table import RANKINGS
from earlyrisk.web.subjects import PAGE_SIZE

PLOTLY = files("plotly") / "package_data" / "plotly.min.js"

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "static"), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
# Ids may stand only after the host, so that no id can choose where a link leads.
_POST_URL = re.compile(r"https?://[^/?#{}\\\s]+[/?#][^{}\s]*(\{(subject|post)\}[^{}\s]*)+")


def check_post_url(template: str | None) -> str | None:
    if template and not _POST_URL.fullmatch(template):
        raise InputError(
            "--post-url needs an http or https address with {post} or {subject} after its host,"
            " as in https://forum.example/posts/{post}"
        )
    return template or None


def render(post_url: str | None, *, snapshot: Row | None = None, reviewer: Row | None = None) -> str:
    """Return a page that shows the snapshot or, without one, asks its server."""
    # An import map of data URLs lets the scripts stay separate modules inside a single file.
    modules = {
        script.name: f"data:text/javascript;charset=utf-8;base64,{b64encode(script.read_bytes()).decode()}"
        for script in (files(__package__) / "static").iterdir()
        if script.name.endswith(".js")
    }
    return _TEMPLATES.get_template("page.html").render(
        nonce=secrets.token_urlsafe(),
        modules=modules,
        plotly=PLOTLY.read_text("utf-8") if snapshot else "",
        settings={
            "headings": list(HEADINGS.items()),
            "rankings": list(RANKINGS.items()),
            "pageSize": PAGE_SIZE,
            "postUrl": post_url,
            "reviewer": reviewer,
            "snapshot": snapshot,
        },
    )
