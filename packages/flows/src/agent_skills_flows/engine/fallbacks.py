"""The bound on `on_error: {value: ...}`."""

import json
from typing import Any

from agent_skills_core import ErrorKind, SkillError

from agent_skills_flows.language import Scope, Template
from agent_skills_flows.language.references import ABSENT

MAX_READ = 100_000_000


class Fallbacks:
    """Renders the `on_error` values of one run. No skill stands between them, so each could double the one before."""

    _read = 0

    def render(self, template: Template, scope: Scope) -> Any:
        """The value. Raises `SkillError`, before it is built, once they have read too much between them."""
        for reference in template.references():
            if (value := reference.find(scope)) is not ABSENT:
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
                self._read += len(text)
            if self._read > MAX_READ:
                message = f"the on_error values of this run would read more than {MAX_READ:,} characters."
                raise SkillError(ErrorKind.INVALID_INPUT, message, applied=False)
        return template.render(scope)
