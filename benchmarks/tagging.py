"""Sentences with BIO tags, and a quick tagger that stands for a platform's model."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
LEAST_CONFIDENCE = 0.05  # of the regions that are sent


@dataclass(frozen=True)
class Sentences:
    tokens: list[list[str]]
    tags: list[list[str]]

    @classmethod
    def read(cls, path: Path) -> Sentences:
        lines = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        lines = [line for line in lines if line["tokens"]]
        return cls([line["tokens"] for line in lines], [line["tags"] for line in lines])

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array(list(map(len, self.tokens)))

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def features(self) -> csr_array:
        """A row for each token."""
        rows = (_features(words, at) for words in self.tokens for at in range(len(words)))
        return csr_array(FeatureHasher(2**20, input_type="string").transform(rows))


def _features(words: Sequence[str], at: int) -> Iterator[str]:
    word = words[at].lower()
    yield from (f"starts {word[:3]}", f"ends {word[-3:]}", f"ends {word[-2:]}")
    for step in (-1, 0, 1):
        other = words[at + step] if 0 <= at + step < len(words) else ""
        shape = re.sub(r"\d+", "0", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", other)))
        yield from (f"word {step} {other.lower()}", f"shape {step} {shape[:5]}")


def embed(sentences: Sentences) -> np.ndarray:
    from sentence_transformers import SentenceTransformer  # slow to import

    return SentenceTransformer(EMBEDDER).encode([" ".join(words) for words in sentences.tokens])


def spans_in(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each one's class, start and end. An I tag that continues nothing starts a span."""
    spans = []
    for at, tag in enumerate(tags):
        if tag[0] == "I" and spans and spans[-1][::2] == (tag[2:], at):
            spans[-1] = (tag[2:], spans[-1][1], at + 1)
        elif tag != "O":
            spans.append((tag[2:], at, at + 1))
    return spans


def span_f1(truth: Sequence[Sequence[str]], predicted: Sequence[Sequence[str]]) -> float:
    real, found = (
        {(number, *span) for number, tags in enumerate(sentences) for span in spans_in(tags)}
        for sentences in (truth, predicted)
    )
    return 2 * len(real & found) / max(len(real) + len(found), 1)


class Tagger:
    """A logistic regression on each token, its shape and its neighbours."""

    def __init__(self, pool: Sentences, labelled: np.ndarray) -> None:
        rows = np.concatenate([pool.starts[n] + np.arange(pool.lengths[n]) for n in labelled])
        features, tags = pool.features[rows], [tag for n in labelled for tag in pool.tags[n]]
        self._columns = np.unique(features.indices)
        self._model = LogisticRegression(alpha=0.1 / len(tags), max_iter=300, tol=3e-4)
        self._model.fit(features[:, self._columns], tags)

    def chances(self, sentences: Sentences) -> np.ndarray:
        return self._model.predict_proba(sentences.features[:, self._columns])

    def tags(self, sentences: Sentences) -> list[list[str]]:
        return self._by_sentence(sentences, self.chances(sentences))

    def regions(self, sentences: Sentences) -> list[list[tuple[str, float]]]:
        """Doubtful spans too, as a detector gives them. A confidence is the mean of its tokens'."""
        chances, outside = self.chances(sentences), self._model.classes_ == "O"
        chances[:, outside] = LEAST_CONFIDENCE
        best = chances.max(axis=1)
        return [
            [(kind, best[at + start : at + end].mean()) for kind, start, end in spans_in(tags)]
            for at, tags in zip(
                sentences.starts, self._by_sentence(sentences, chances), strict=True
            )
        ]

    def _by_sentence(self, sentences: Sentences, chances: np.ndarray) -> list[list[str]]:
        likeliest = self._model.classes_[chances.argmax(axis=1)]
        return [tags.tolist() for tags in np.split(likeliest, sentences.starts[1:])]
