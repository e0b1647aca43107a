"""Turns a request, or what a skill says of itself, into words."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import Stemmer
from agent_skills_core.spec import SkillSpec

from agent_skills_runtime.search.vocabulary import CHINESE_FILLERS, ENGLISH_FILLERS, GLOSSARY

PART_LIMIT = 4000
"""How many characters of each part of a skill are searched."""
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"[^\W{_UNSPACED}]+")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_")
_KNOWN = re.compile("|".join(sorted(GLOSSARY, key=len, reverse=True)))
_FILLER = re.compile("|".join(CHINESE_FILLERS))
_TELLING_KEYS = frozenset({"description", "enum", "const"})


class Text(NamedTuple):
    """One text, as each part of the ranking reads it."""

    sentence: str
    words: list[str]
    """Without fillers. Chinese is here only as the glossary's English."""
    pairs: list[str]
    """Neighbouring characters of scripts that have no spaces."""

    @classmethod
    def of(cls, text: str) -> "Text":
        """Read `text`, whatever its case, width and way of joining words."""
        text = _JOINT.sub(" ", unicodedata.normalize("NFKC", text.encode(errors="replace").decode()))
        runs = _RUN.findall(text)
        words = [word for word in _WORD.findall(text.casefold()) if word not in ENGLISH_FILLERS]
        words += [GLOSSARY[known] for run in runs for known in _KNOWN.findall(run)]
        pieces = [piece for run in runs for piece in _FILLER.split(run) if len(piece) > 1 or piece == run]
        return cls(text, words, [piece[at : at + 2] for piece in pieces for at in range(max(len(piece) - 1, 1))])

    def terms(self) -> list[str]:
        """What must be equal for two texts to share a word."""
        return [*Stemmer.Stemmer("english", 0).stemWords(self.words), *self.pairs]  # Threads cannot share a stemmer.


class Document(NamedTuple):
    """What is searched of one skill."""

    purpose: str
    examples: str
    details: str

    @classmethod
    def of(cls, spec: SkillSpec) -> "Document":
        """Gather the text of `spec`."""
        purpose = " ".join([f"{spec.name}.", *spec.tags, spec.description])
        examples = " ".join(example.description for example in spec.examples).strip()
        details = [spec.implements or "", *spec.capabilities.values(), *_said(spec.input_schema)]
        details += [value for example in spec.examples for value in example.input.values() if isinstance(value, str)]
        details += _said(spec.output_schema)
        return cls(purpose[:PART_LIMIT], examples[:PART_LIMIT], " ".join(details).strip()[:PART_LIMIT])


def _said(schema: Any) -> Iterator[str]:
    """The names, descriptions and choices of a schema's fields, the outer ones first."""
    nodes = [schema]
    for node in nodes:
        if isinstance(node, list):
            nodes += node
        elif isinstance(node, dict):
            for key, value in node.items():
                if key == "properties" and isinstance(value, dict):
                    yield from value
                    nodes += value.values()
                elif key in _TELLING_KEYS:
                    yield from (v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str))
                else:
                    nodes.append(value)
