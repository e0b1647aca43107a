"""Meaning as vectors: WordLlama's token vectors, joined by a sentence model's if the host names one."""

from functools import cache, lru_cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

from agent_skills_runtime.config import SearchConfig
from agent_skills_runtime.search.text import Text

Vector = NDArray[np.float32]
SENTENCE_SHARE = 0.6
EMPHASIS = 0.3
"""Telling words have longer vectors. This stresses them further."""
LETTERS_A_TOKEN = 2.6
"""Random letters fall into shorter tokens than this, and most words into longer ones."""


def unit(vector: Vector) -> Vector:
    """`vector` at length 1, unless it is all zeros."""
    return vector / np.float32(np.linalg.norm(vector) or 1)


@cache
def _wordllama() -> tuple[CompiledTokenizer, NDArray[np.float16]]:
    # Importing the package would configure the root logger, and its loader may go to the network.
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    weights = load_file(str(locate("wordllama/weights/l2_supercat_256.safetensors")))
    return tokenizer.compile(), weights["embedding.weight"]


def _tokens(word: str) -> list[int]:
    return list(_wordllama()[0].encode(word, add_special_tokens=False).ids)


@lru_cache(maxsize=8192)
def _word_vector(word: str) -> Vector:
    vector: Vector = _wordllama()[1][_tokens(word)].sum(axis=0, dtype=np.float32)
    return vector * np.float32(np.linalg.norm(vector) ** EMPHASIS)


class Embedder:
    """Gives texts vectors whose dot product is their likeness."""

    def __init__(self, config: SearchConfig) -> None:
        self.config = config
        self._width = _wordllama()[1].shape[1]
        self.model = None
        if config.model or config.folder:
            from agent_skills_runtime.search.model import SentenceModel

            self.model = SentenceModel(config)

    def embed(self, text: Text) -> Vector:
        """The vector of `text`."""
        vector = unit(sum(map(_word_vector, text.words), np.zeros(self._width, np.float32)))
        if self.model is None:
            return vector
        parts = [vector * (1 - SENTENCE_SHARE) ** 0.5, unit(self.model.embed(text)) * SENTENCE_SHARE**0.5]
        return np.concatenate(parts, dtype=np.float32)

    def understands(self, text: Text) -> bool:
        """Whether the vector of `text` means anything. That of random letters is close to some skill by chance."""
        if text.pairs and self.model:
            return True
        return any(len(word) >= LETTERS_A_TOKEN * len(_tokens(word)) for word in text.words)
