"""A report as one page that needs no network."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness._base.terminal import printable
from harness._report.excerpts import clipped
from harness._report.html import plot
from harness._report.html.data import evidence_of, grids_as_data, lines_by_file, scripts_of
from harness._report.overview import Overview

_SCRIPTS = ("elements", "address", "comparison", "drawer", "search", "grid", "page")
_UNFOLDED, _LISTED = 5, 1000  # Of each list. The grid's filter finds the rest.


def as_html(overview: Overview) -> str:
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else clipped(str(value)),
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style = _asset("page.css")
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return templates.get_template("page.html").render(
        upgrades=overview.answer.upgrades if overview.answer else {},
        data=grids_as_data(overview),
        evidence=evidence_of(overview),
        scripts=scripts_of(overview),
        files=lines_by_file(overview.answer),
        answer=overview.outline(verbose=True),
        plot=plot,
        printable=printable,
        unfolded=_UNFOLDED,
        listed=_LISTED,
        policy=Markup(policy),
        style=Markup(style),
        script=Markup(script),
    )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
