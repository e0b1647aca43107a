"""`release.toml`: what a commit message promises, and which files ship."""

import re
from dataclasses import fields
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from semantic_release.commit_parser.conventional import ConventionalCommitParser, ConventionalCommitParserOptions
from semantic_release.commit_parser.token import ParsedMessageResult

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.workspace import PYPROJECT, Member, read_toml

_STOCK = ConventionalCommitParserOptions()
_NOT_SHIPPED = ("tests/*", "test/*", "docs/*", "examples/*", "README*", "CHANGELOG*")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _Branch(_Table):
    match: re.Pattern[str] = re.compile("main|master")


class _Remote(_Table):
    name: str = Field(default="origin", pattern=r"^\w")


class _ParserOptions(_Table):
    minor_tags: tuple[str, ...] = _STOCK.minor_tags
    patch_tags: tuple[str, ...] = _STOCK.patch_tags
    other_allowed_tags: tuple[str, ...] = (*_STOCK.other_allowed_tags, "revert")
    parse_squash_commits: bool = True
    path_filters: tuple[str, ...] = ()


class Rules(_Table):
    """The settings of python-semantic-release that apply to every member alike."""

    commit_parser: Literal["conventional", "conventional-monorepo"] = "conventional"
    commit_parser_options: _ParserOptions = _ParserOptions()
    allow_zero_version: bool = True
    major_on_zero: bool = False
    branches: dict[str, _Branch] = {"main": _Branch()}
    remote: _Remote = _Remote()

    @classmethod
    def load(cls, root: Path) -> Self:
        """The rules in the workspace's release.toml, or the defaults if it has none."""
        path = root / "release.toml"
        document: dict[str, Any] = read_toml(path) if path.is_file() else {}
        document = document.get("tool", document)
        if document.keys() - {"semantic_release"}:
            raise RepoError("release.toml: put every setting under [semantic_release].")
        try:
            return cls.model_validate(document.get("semantic_release", {}))
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            known = ", ".join([*cls.model_fields, *(f"commit_parser_options.{x}" for x in _ParserOptions.model_fields)])
            raise RepoError(f"release.toml: {problems}. The settings are: {known}.") from None

    @cached_property
    def _parser(self) -> ConventionalCommitParser:
        ours = self.commit_parser_options
        shared = ours.model_dump(include={field.name for field in fields(_STOCK)})
        allowed = tuple(map(re.escape, (*ours.minor_tags, *ours.patch_tags, *ours.other_allowed_tags)))
        return ConventionalCommitParser(ConventionalCommitParserOptions(**shared, allowed_tags=allowed))

    def parse(self, message: str) -> list[ParsedMessageResult]:
        """The Conventional Commits in a message. A squash or a merge may hold several."""
        subject, _, body = message.replace("\r", "").strip().partition("\n")
        # The parser sees a breaking footer only at the start of a paragraph.
        text = re.sub(r"\n+(?=BREAKING[ -]CHANGE:)", "\n\n", f"{subject}\n\n{body.strip()}").strip()
        parts = self._parser.unsquash_commit_message(text) if self.commit_parser_options.parse_squash_commits else []
        return [parsed for part in parts or [text] if (parsed := self._parser.parse_message(part))]

    def ships(self, member: Member, path: str) -> bool:
        """Whether a path inside the member's folder is part of what its users install."""
        if filters := self.commit_parser_options.path_filters:
            matching = [each for each in filters if fnmatchcase(path, each.removeprefix("!"))]
            return bool(matching) and not any(each.startswith("!") for each in matching)
        if member.source_root != member.folder:
            return path == PYPROJECT or (member.folder / path).is_relative_to(member.source_root)
        return not any(fnmatchcase(path, pattern) for pattern in _NOT_SHIPPED)

    def releases_from(self, branch: str) -> bool:
        """Whether releases are made on this branch."""
        return any(each.match.fullmatch(branch) for each in self.branches.values())
