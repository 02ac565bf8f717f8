"""The page as one HTML document, with its style, scripts and plotting library inside."""

import secrets
from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from earlyrisk.ledger.views import Row
from earlyrisk.metrics.names import HEADINGS

PAGE_SIZE = 25

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "static"), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render(snapshot: Row | None = None) -> str:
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
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        settings={"headings": list(HEADINGS.items()), "pageSize": PAGE_SIZE, "snapshot": snapshot},
    )
