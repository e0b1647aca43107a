"""The skills that `call`, `serving` and `interfaces` time. `_peer.py` has the same as plain tools."""

from agent_skills_core import Effect, Input, Output, skill
from pydantic import BaseModel


class Order(Input):
    customer: str
    quantity: int
    price: float
    express: bool
    tags: list[str]


class Quote(Output):
    total: float
    tags: list[str]


class Place(BaseModel):
    city: str
    position: list[float]


class Parcel(BaseModel):
    id: int
    note: str | None
    to: Place


class Parcels(Input):
    parcels: list[Parcel]


class Shipment(Output):
    total: float
    parcels: list[Parcel]


class Letter(Input):
    text: str


class Stamped(Output):
    total: float
    text: str


@skill(effect=Effect.READ)
async def quote(order: Order) -> Quote:
    """Price an order."""
    return Quote(total=order.quantity * order.price, tags=order.tags)


@skill(effect=Effect.READ)
async def ship(request: Parcels) -> Shipment:
    """Price parcels."""
    return Shipment(total=28.5, parcels=request.parcels)


@skill(effect=Effect.READ)
async def stamp(letter: Letter) -> Stamped:
    """Price a letter."""
    return Stamped(total=28.5, text=letter.text)
