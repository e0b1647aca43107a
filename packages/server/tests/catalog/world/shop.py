"""A small shop's skills, with one of each thing that the catalog shows."""

import asyncio
from collections.abc import AsyncIterator
from typing import Literal

from agent_skills_core import Effect, File, Input, Output, SkillContext, SkillError, skill
from pydantic import Field

HOSTILE = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>'


class Lookup(Input):
    order_id: str = Field(min_length=1, description="The order's number, such as A-1001.")


class Order(Output):
    order_id: str
    status: Literal["open", "shipped"] = Field(description="Where the order is.")
    total: float = Field(description="In euros.")


class Address(Input):
    street: str
    city: str = Field(min_length=2)
    country: Literal["DE", "FR", "NL"] = "DE"


class Line(Input):
    sku: str = Field(pattern=r"^[A-Z]+-\d+$", description="The article, such as MUG-1.")
    quantity: int = Field(default=1, ge=1, le=99)


class Card(Input):
    method: Literal["card"]
    last_digits: str = Field(min_length=4, max_length=4)


class Invoice(Input):
    method: Literal["invoice"]
    days: int = 30


class Purchase(Input):
    address: Address = Field(description="Where it goes.")
    lines: list[Line] = Field(min_length=1, description="What is bought.")
    payment: Card | Invoice = Field(discriminator="method", description="How it is paid.")
    gift: bool = Field(default=False, description="Wrap it, and leave out the prices.")
    note: str | None = Field(default=None, description="For the packer.")


class Text(Output):
    text: str


class Message(Input):
    text: str = Field(default=HOSTILE, description=HOSTILE)


class Count(Input):
    shelves: int = Field(default=3, ge=1, le=100, description="How many to count.")
    pause: float = Field(default=0.05, ge=0, le=5, description="Seconds for each.")


class Upload(Input):
    file: File = Field(description="Any text file.")


class Export(Output):
    file: File


EXAMPLE = {
    "address": {"street": "1 Canal Street", "city": "Utrecht", "country": "NL"},
    "lines": [{"sku": "MUG-1", "quantity": 2}],
    "payment": {"method": "invoice", "days": 14},
}


@skill(effect=Effect.READ, tags=["orders"], examples=[{"input": {"order_id": "A-1001"}, "description": "An open one"}])
async def find_order(lookup: Lookup) -> Order:
    """Look up an order by its number.

    Orders of the last two years are found.
    """
    if not lookup.order_id.startswith("A-"):
        raise SkillError("not_found", f"there is no order {lookup.order_id}")
    return Order(order_id=lookup.order_id, status="open", total=42.5)


@skill(effect=Effect.READ, tags=["orders"], deprecated="find_order")
async def get_order(lookup: Lookup) -> Order:
    """Look up an order in the old system."""
    return Order(order_id=lookup.order_id, status="shipped", total=10)


@skill(effect=Effect.WRITE, tags=["orders"], examples=[{"input": EXAMPLE, "description": "Two mugs"}])
async def place_order(purchase: Purchase) -> Order:
    """Place an order, and charge for it."""
    return Order(order_id="A-1002", status="open", total=9.5 * sum(line.quantity for line in purchase.lines))


@place_order.preview
async def _(purchase: Purchase) -> Text:
    return Text(text=f"Would ship to {purchase.address.city}.")


@skill(effect=Effect.WRITE, tags=["orders", "payments"])
async def refund_order(lookup: Lookup) -> Text:
    """Pay an order's total back."""
    return Text(text=f"Refunded {lookup.order_id}.")


@skill(effect=Effect.WRITE, tags=["notification"])
async def notify_customer(message: Message) -> Text:
    """Send the customer a message."""
    return Text(text=message.text)


@skill(effect=Effect.READ, tags=["shipping"])
async def track_parcel(lookup: Lookup) -> Text:
    """Ask the carrier where a parcel is."""
    raise SkillError("unavailable", "the carrier answered 503")


@skill(effect=Effect.READ, tags=["stock"])
async def count_stock(count: Count, *, ctx: SkillContext) -> AsyncIterator[Text]:
    """Count the stock, shelf by shelf."""
    for shelf in range(1, count.shelves + 1):
        ctx.progress(shelf, count.shelves, f"Shelf {shelf}")
        yield Text(text=f"Shelf {shelf} holds {7 * shelf} items.")
        await asyncio.sleep(count.pause)


@skill(effect=Effect.READ, tags=["orders", "files"])
async def export_orders(request: Input) -> Export:
    """Export all orders as CSV."""
    return Export(file=File.from_bytes("orders.csv", b"order,total\nA-1001,42.5\n"))


@skill(effect=Effect.READ, tags=["files"])
async def count_words(upload: Upload) -> Text:
    """Count the words of a file."""
    return Text(text=f"{upload.file.name} has {len(upload.file.read_text().split())} words.")


@skill(effect=Effect.READ, description=f"Repeat a text. {HOSTILE}")
async def echo_markup(message: Message) -> Text:
    if message.text == "fail":
        raise SkillError("rejected", HOSTILE)
    return Text(text=message.text)
