"""Ranks a fixed list of skills by likeness of meaning, plus BM25 over the words that they share with a request."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent_skills_runtime.config import SearchConfig
from agent_skills_runtime.package import SkillInfo
from agent_skills_runtime.search.match import Match
from agent_skills_runtime.search.text import Document, Text
from agent_skills_runtime.search.vectors import Embedder, Vector, unit

PART_WEIGHTS = (1.0, 0.8, 0.4)
"""Of a document's purpose, examples and details."""
K1, B = 1.2, 0.75
WORD_WEIGHT = 0.012
"""What a point of BM25 adds to a cosine."""
ALIKE, ALIKE_WITH_A_WORD, SHARE_OF_WORDS = 0.2, 0.12, 0.6
"""A skill fits if it reaches one of these."""


class Entry(NamedTuple):
    """The costly part of indexing a document, which outlives a reload."""

    counts: dict[str, float]
    vector: Vector


class Index:
    """Immutable. `skills` are in order of name, then major."""

    def __init__(self, skills: list[SkillInfo], config: SearchConfig, earlier: "Index | None") -> None:
        self.skills = skills
        kept = earlier if earlier and earlier.embedder.config == config else None
        self.embedder: Embedder = kept.embedder if kept else Embedder(config)
        known = kept._entries if kept else {}
        documents = [Document.of(info.spec) for info in skills]
        self._entries: dict[Document, Entry] = {d: known.get(d) or self._enter(d) for d in documents}
        entries = [self._entries[document] for document in documents]
        self._vectors = np.array([entry.vector for entry in entries])
        self._lengths = np.array([sum(entry.counts.values()) for entry in entries])
        rows: dict[str, list[int]] = defaultdict(list)
        for row, entry in enumerate(entries):
            for term in entry.counts:
                rows[term].append(row)
        self._postings = {
            term: (np.array(found), np.array([entries[row].counts[term] for row in found]))
            for term, found in rows.items()
        }
        self._rows: dict[str, list[int]] = {}
        for row, info in enumerate(skills):
            self._rows.setdefault(info.name.casefold(), []).append(row)
        self._majors = [same for same in self._rows.values() if len(same) > 1]

    def rank(self, query: str, limit: int, granted: list[bool] | None) -> list[Match]:
        """The best of the skills that fit. Those that are not granted have no bearing, even on the scores."""
        visible = np.ones(len(self.skills), bool) if granted is None else np.array(granted, bool)
        for rows in self._majors:  # As in a call, a name means the highest major that the caller may use.
            shown = [row for row in rows if visible[row]]
            visible[[row for row in shown if self.skills[row].name == self.skills[shown[-1]].name][:-1]] = False
        if not visible.any():
            return []
        text = Text.of(query)
        alike = np.einsum("ij,j->i", self._vectors, self.embedder.embed(text))  # `@` would start BLAS's threads.
        points, share = self._shared_words(text, visible)
        fits = (share >= SHARE_OF_WORDS) | ((points > 0) & (alike >= ALIKE_WITH_A_WORD))
        if self.embedder.understands(text):
            fits |= alike >= ALIKE
        scores = np.tanh(np.maximum(alike, 0) + WORD_WEIGHT * points)
        named = self._rows.get(query.strip().casefold(), [])
        scores[named], fits[named] = 1, True
        found = np.flatnonzero(fits & visible)
        best = found[np.argsort(-scores[found], kind="stable")[:limit]]
        return [Match(self.skills[row].name, round(float(scores[row]), 4), self.skills[row]) for row in best]

    def _shared_words(self, text: Text, visible: NDArray[np.bool_]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each skill's BM25 score, and the share of the request's terms that it has."""
        terms, total = dict.fromkeys(text.terms()), int(visible.sum())
        points, share = np.zeros(len(visible)), np.zeros(len(visible))
        damping = K1 * (1 - B + B * self._lengths / (self._lengths[visible].mean() or 1))
        for term in terms:
            if term in self._postings:
                rows, counts = self._postings[term]
                having = int(visible[rows].sum())
                rarity = math.log(1 + (total - having + 0.5) / (having + 0.5))
                points[rows] += rarity * counts * (K1 + 1) / (counts + damping[rows])
                # Most pairs of characters straddle two words, and no vector speaks for the rest, so one is enough.
                share[rows] += 1 if term in text.pairs else 1 / len(terms)
        return points, share

    def _enter(self, document: Document) -> Entry:
        counts: dict[str, float] = defaultdict(float)
        vectors = []
        for part, weight in zip(document, PART_WEIGHTS, strict=True):
            if part:
                text = Text.of(part)
                vectors.append(weight * self.embedder.embed(text))
                for term in text.terms():
                    counts[term] += weight
        return Entry(counts, unit(np.sum(vectors, axis=0, dtype=np.float32)))
