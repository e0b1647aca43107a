"""The parser that every command starts from."""

import argparse
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from skctl.console import Console
from skctl.exits import CommandError


class Parser(argparse.ArgumentParser):
    """Has the shared options, and raises `CommandError` where argparse would exit with 2."""

    def __init__(self, prog: str, description: str, console: Console) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, description=description, formatter_class=formatter, allow_abbrev=False, add_help=False)
        self._console = console
        self.add_argument("-h", "--help", action="help", help="Show this help.")
        self.add_argument("--config", type=Path, metavar="FILE", help="Use this file in place of ./skills.toml.")
        self.add_argument("-v", "--verbose", action="store_true", help="Log to stderr, with stacks.")
        self.add_argument("--log-format", choices=("text", "json"), default="text", help="How to write log lines.")

    def add_json(self, what: str) -> None:
        """Offer `--json`."""
        self.add_argument("--json", action="store_true", help=f"Print {what} as JSON.")

    @property
    def flags(self) -> set[str]:
        """Every option's spelling so far."""
        return set(self._option_string_actions)

    def read(self, argv: list[str]) -> argparse.Namespace:
        """The options in `argv`. With `--help`, prints it and exits."""
        options, unknown = self.parse_known_args(argv)
        if unknown:
            flag = unknown[0].partition("=")[0]
            if flag.startswith("-"):
                self.error(f"unknown option {flag}{suggest(flag, self.flags)}")
            self.error(f'unexpected argument "{unknown[0]}": quote a value with spaces, and repeat a flag for a list')
        return options

    def peek(self, argv: list[str]) -> argparse.Namespace:
        """The options known so far, for a command that adds more once it has seen them."""
        return self.parse_known_args([word for word in argv if word not in ("-h", "--help")])[0]

    def print_help(self, file: Any = None) -> None:
        self._console.print(self.format_help().rstrip())

    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message}. See `{self.prog} --help`.")


def suggest(name: str, known: Iterable[str]) -> str:
    """` (did you mean "x"?)`, or nothing."""
    from agent_skills_core.suggest import did_you_mean

    return did_you_mean(name, sorted(known))


def seconds(text: str) -> float:
    """An option's type: a positive, finite duration."""
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f'"{text}" is not a positive number of seconds')


def age(text: str) -> float:
    """An option's type: seconds, from a number with a unit."""
    if found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
        return float(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}[found[2]]
    raise argparse.ArgumentTypeError(f'"{text}" is not an age such as 30d, 12h, 10m or 0s')
