"""A skill that connects with ordinary client libraries."""

import socket

from agent_skills_core import Effect, Input, Output, skill
from agent_skills_net import Http


class Order(Input):
    client: str
    host: str = "127.0.0.1"
    port: int = 0


class Reply(Output):
    text: str


@skill(effect=Effect.READ)
async def dial(order: Order, *, http: Http) -> Reply:
    """Connect, and say what came back."""
    url, address = f"http://{order.host}:{order.port}/", (order.host, order.port)
    match order.client:
        case "own":
            return Reply(text=(await http.get(url)).text)
        case "https":
            return Reply(text=(await http.get(url.replace("http", "https", 1))).text)
        case "httpx":
            import httpx

            return Reply(text=httpx.get(url).text)
        case "smtplib":
            import smtplib

            with smtplib.SMTP(*address, local_hostname="test") as smtp:
                return Reply(text=str(smtp.noop()[0]))
        case "psycopg":
            import psycopg

            with psycopg.connect(host=order.host, port=order.port, user="postgres", password="test-password") as db:
                return Reply(text=db.execute("SELECT 'hello'").fetchone()[0])
        case "echo":
            with socket.create_connection(address) as link, link.makefile("rb") as reply:
                link.sendall(b"x" * 3_000_000)
                link.shutdown(socket.SHUT_WR)
                return Reply(text=str(len(reply.read())))
    links = [socket.socket() for _ in range(200)]
    made = sum(link.connect_ex(address) == 0 for link in links)
    for link in links:
        link.close()
    return Reply(text=str(made))
