"""Bounds on the labels that callers give."""

from collections.abc import Mapping
from itertools import islice

LABELS_PER_CALL = 16
LABEL_LENGTH = 128
SETS_PER_SKILL = 100
OVERFLOW = {"labels.overflow": "true"}


def bounded(labels: Mapping[str, str]) -> dict[str, str]:
    """The first few labels, as short text. None may pose as one of the runtime's own attributes."""
    pairs = ((_short(key), _short(value)) for key, value in islice(labels.items(), LABELS_PER_CALL))
    return {key: value for key, value in pairs if key and not key.startswith(("skill.", "error."))}


def _short(value: object) -> str:
    return str(value)[:LABEL_LENGTH].encode(errors="replace").decode()


class LabelSets:
    """Each set of labels is a time series, so one skill's metrics take only so many."""

    def __init__(self) -> None:
        self._seen: set[frozenset[tuple[str, str]]] = set()

    def admit(self, labels: dict[str, str]) -> dict[str, str]:
        """`labels`, or `OVERFLOW` if they are new and there is no room."""
        key = frozenset(labels.items())
        if len(self._seen) < SETS_PER_SKILL:
            self._seen.add(key)
        return labels if key in self._seen else OVERFLOW
