"""Prints docs/api.md, from the docstrings of the public names."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any, get_args

import edge_spkr

FIRST = [
    "Verifier",
    "Visit",
    "Attempt",
    "Enrolment",
    "Lockout",
    "LockoutPolicy",
    "Prompt",
    "Result",
    "Progress",
    "Person",
    "EdgeSpkrError",
]
MADE_BY_CALLERS = {"Verifier", "Prompt", "LockoutPolicy"}
INTRODUCTION = """# Python interface

`scripts/make_api_page.py` makes this page from the docstrings. The examples assume a `verifier` whose store has "ann"
enrolled in free mode. [Usage](usage.md) has a tour, and the fields of a result.
"""


def signature(function: Any) -> str:
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([each for each in parameters if each.name != "self"]))


def paragraphs(docstring: str) -> Iterator[str]:
    for paragraph in docstring.split("\n\n"):
        title, _, body = paragraph.partition(":\n")
        body = textwrap.dedent(body)
        if title == "Example":
            yield f"```pycon\n{body}\n```"
        elif title in ("Args", "Raises"):
            entries = [entry.split(": ", 1) for entry in re.sub(r"\n +", " ", body).splitlines()]
            heading = "| Argument | Meaning |" if title == "Args" else "| Raises | When |"
            yield "\n".join([heading, "|---|---|", *(f"| `{name}` | {text} |" for name, text in entries)])
        else:
            yield paragraph


def page() -> str:
    parts = [INTRODUCTION.rstrip()]
    for name in dict.fromkeys([*FIRST, *edge_spkr.__all__]):
        kind = getattr(edge_spkr, name)
        parts.append(f"## {name}")
        if words := get_args(kind):
            parts.append(f"One of {', '.join(f'`{word}`' for word in words)}.")
            continue
        if name in MADE_BY_CALLERS:
            parts.append(f"`{name}{signature(kind.__init__)}`")
        parts += paragraphs(inspect.getdoc(kind) or "")
        for method, function in {
            key: value for base in kind.__mro__[::-1] for key, value in vars(base).items()
        }.items():
            if inspect.isfunction(function) and function.__doc__ and not method.startswith("_"):
                parts += [
                    f"### {name}.{method}",
                    f"`{method}{signature(function)}`",
                    *paragraphs(inspect.cleandoc(function.__doc__)),
                ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")
