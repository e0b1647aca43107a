"""Skills whose inputs hold every shape that the form knows."""

import json
from collections import Counter

from agent_skills_core import Effect, File, Input, Output, skill
from pydantic import Field, SecretStr

BOOKED: Counter[str] = Counter()


class Part(Input):
    name: str = Field(min_length=2)
    parts: list["Part"] = Field(default_factory=list)
    spare: "Part | None" = None


class Design(Input):
    serial: int | None = Field(default=7, description="Any size.")
    limit: int | str = 10
    sizes: dict[str, int] = Field(default_factory=dict)
    part: Part | None = None
    password: SecretStr | None = None
    body: str = "none"
    urgent: bool = False


class Echo(Output):
    given: str
    serial: int | None


class Booking(Input):
    room: str
    pin: SecretStr | None = None


class Booked(Output):
    times: int


class Scan(Output):
    scan: File


@skill(
    effect=Effect.READ, examples=[{"input": {"serial": 2**63 + 1, "body": "a\r\nb"}, "description": "A long serial"}]
)
async def check_design(design: Design) -> Echo:
    """Repeat the fields that were given."""
    given = design.model_dump(exclude_unset=True)
    return Echo(given=json.dumps(given, default=SecretStr.get_secret_value), serial=design.serial)


@skill(effect=Effect.WRITE)
async def book_room(booking: Booking) -> Booked:
    """Book a room, and say how often it has been booked."""
    BOOKED[booking.room] += 1
    return Booked(times=BOOKED[booking.room])


@skill(effect=Effect.READ)
async def scan_plan(request: Input) -> Scan:
    """Scan the floor plan, which is too large to travel in the reply."""
    return Scan(scan=File.from_bytes("plan.bin", bytes(range(256)) * 5000))
