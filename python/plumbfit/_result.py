"""What all results share."""

import html
import os
from typing import Any

from ._forms import AnyPath
from ._messages import in_python_terms


def notes_of(result: dict[str, Any]) -> list[tuple[str, str]]:
    return [(note["kind"], note["message"]) for note in result["notes"]]


def page_path(path: AnyPath | None) -> str | None:
    """Fails on another name than a page's, which is likely that of the data."""
    if path is not None and not (isinstance(path, str | os.PathLike) and str(path).lower().endswith((".html", ".htm"))):
        raise ValueError("a report is written to a file whose name ends in .html; the training rows are data=")
    return None if path is None else os.path.expanduser(path)


class Result:
    """A result whose JSON keys are also its attributes, and which shows itself with its notes."""

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def _outline(self) -> dict[str, Any]:
        """The same, without what may be very long."""
        return self.to_dict()

    def _shown(self) -> tuple[str, str]:
        """As text, and as HTML."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        # Pickle and notebooks probe for private names before there is anything to read.
        if not name.startswith("_") and name in (result := self._outline()):
            return result[name]
        raise AttributeError(f"{type(self).__name__} has no {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._outline()})

    def _notes(self) -> list[str]:
        return [f"note ({kind}): {in_python_terms(message)}" for kind, message in notes_of(self._outline())]

    def __repr__(self) -> str:
        notes = [
            "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in note)
            for note in self._notes()
        ]
        return "\n".join([self._shown()[0], *notes]).rstrip()

    def _repr_html_(self) -> str:
        return self._shown()[1] + "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())


class Page:
    """A report. `html` is its text, and a notebook shows it."""

    def __init__(self, text: str) -> None:
        self.html = text

    def __repr__(self) -> str:
        return f"<plumbfit page of {len(self.html)} characters>"

    def _repr_html_(self) -> str:
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="width:100%;height:80vh;border:0"></iframe>'
