"""An ONNX sentence model, from the model hub or a folder."""

import numpy as np
from agent_skills_core import ErrorKind, SkillError
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from agent_skills_runtime.config import SearchConfig
from agent_skills_runtime.search.text import Text

TOKEN_LIMIT = 256


class SentenceModel:
    """The mean of a transformer's token vectors. Raises `SkillError` if it cannot be loaded."""

    def __init__(self, config: SearchConfig) -> None:
        try:
            self._load(config)
        except Exception as error:  # The three libraries share no narrower class.
            reason = 'install "agent-skills-runtime[model]"' if isinstance(error, ImportError) else error
            message = f"the search model {config.model or config.folder} cannot be loaded: {reason}"
            raise SkillError(ErrorKind.UNAVAILABLE, message, applied=False) from error

    def embed(self, text: Text) -> NDArray[np.float32]:
        """The vector of `text`, or of its English words if the model lacks some of its characters."""
        tokens = self._tokens(text.sentence)
        if text.pairs and self._unknown in tokens:
            tokens = self._tokens(" ".join(text.words))
        return np.zeros_like(self._blank) if tokens == self._tokens("") else self._run(tokens)

    def _load(self, config: SearchConfig) -> None:
        import onnxruntime
        from huggingface_hub import hf_hub_download

        def file(name: str) -> str:
            if config.folder:
                return str((config.folder / name).resolve(strict=True))
            return hf_hub_download(str(config.model), name)

        tokenizer = Tokenizer.from_file(file("tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(TOKEN_LIMIT)
        self._tokenizer = tokenizer.compile()
        self._unknown = self._tokenizer.encode("\U00020000", add_special_tokens=False).ids[-1]
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(file(config.weights), options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._blank = self._run(self._tokens("a"))

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def _run(self, tokens: list[int]) -> NDArray[np.float32]:
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        return np.asarray(states[0].mean(axis=0), np.float32)
