"""How `show` and `install` tell what a package needs."""

from agent_skills_runtime.permissions import Need, Review

from skctl.layout import indent, table


def permissions_text(review: Review) -> str:
    """The needs, whether each is granted, and the lines that grant the rest."""
    if not review.declared:
        return "Permissions: the package declares none."
    rows = [[need.key, need.target or need.declared, _status(need, review.sandboxed)] for need in review.needs]
    parts = [f"Permissions:\n{indent(table(rows))}" if rows else "Permissions: it needs no host and no path."]
    if review.lines:
        aim = "To grant the rest" if review.sandboxed else "It is not in a sandbox. To confine it to that"
        parts += [f"{aim}, set under [package.{review.package}]:", *(f"  {line}" for line in review.lines)]
    return "\n".join(parts)


def _status(need: Need, sandboxed: bool) -> str:
    if need.status == "unknown":
        return "depends on a setting that is not set, or not usable"
    return need.status if sandboxed or need.status != "not granted" else "not granted for a sandbox"
