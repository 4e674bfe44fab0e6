"""The templates, and the escaping that keeps users' text as text in each format."""

import functools
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_MARKDOWN_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_MARKDOWN_SIGNS = re.compile(
    r"[\\`*\[\]|~$#<>&]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is no emphasis
    r"|^[-+=]+(?= |$)|:(?=//|\w+:)|(?<=www)\."  # a list or rule; a link or an emoji
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after \\ they would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "–": "--",
        "—": "---",
        "−": "$-$",
        "±": r"$\pm$",
        "²": "$^2$",
    }
)


def markdown(text: object) -> str:
    r"""Text that Markdown shows as it is, on one line.

    >>> print(markdown("a|b <i> lr[C=1] log_loss"))
    a\|b &lt;i&gt; lr\[C=1\] log_loss
    """
    escaped = _MARKDOWN_SIGNS.sub(
        lambda sign: _MARKDOWN_ENTITIES.get(sign[0], f"\\{sign[0]}"), _one_line(text)
    )
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def latex(text: object) -> str:
    r"""Text that LaTeX shows as it is, on one line.

    >>> print(latex("50%_x"))
    50\%\_x
    """
    return "-{}-".join(part.translate(_LATEX) for part in _one_line(text).split("--"))


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


@functools.cache
def _environment(suffix: str) -> Environment:
    """Every value that a template of this format writes is escaped for it."""
    return Environment(
        loader=PackageLoader("evalframe.reporting"),
        autoescape=suffix == "html",
        finalize={"md": markdown, "tex": latex}.get(suffix),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: Any) -> str:
    """Fill in a template, such as "report.html"."""
    suffix = template.rpartition(".")[2]
    return _environment(suffix).get_template(f"{template}.jinja").render(values)
