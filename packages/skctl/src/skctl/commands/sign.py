"""`skctl sign`."""

from dataclasses import asdict
from pathlib import Path

from skctl.authoring import devkit
from skctl.console import Console
from skctl.exits import Exit
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Sign each wheel or command folder, or make a key."""
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="A wheel, or a command's folder.")
    parser.add_argument("--key", type=Path, metavar="FILE", help="The private key. By default, SKCTL_SIGNING_KEY.")
    parser.add_argument("--new-key", type=Path, metavar="FILE", help="Write a private key, and print its public key.")
    parser.add_argument("--name", help="The NAME of a command's [package.NAME]. By default, its folder's.")
    parser.add_json("what was signed, or the public key")
    options = parser.read(argv)
    if bool(options.paths) == bool(options.new_key):
        parser.error("give either the paths to sign, or --new-key FILE")
    with devkit():
        from agent_skills_devkit.signing import make_key, sign

        if options.new_key:
            key = make_key(options.new_key)
            result: object = {"key": key, "file": str(options.new_key)}
            lines = [key]
            console.say(f"Keep {options.new_key} secret. Hosts list the public key in keys, under [trust].")
        else:
            signed = [sign(path, options.key, options.name) for path in options.paths]
            result = [asdict(each) for each in signed]
            lines = [f"signed {each.name} {each.version} with {each.key}" for each in signed]
    if options.json:
        console.json(result)
    else:
        console.print("\n".join(lines))
    return Exit.SUCCESS
