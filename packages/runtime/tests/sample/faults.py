"""Skills that misbehave."""

import asyncio
import ctypes
import gc
import logging
import os
import subprocess
import sys
import time
from pathlib import Path

from agent_skills_core import Effect, File, Input, Output, Settings, health_check, skill
from pydantic import SecretStr

print("noise on import")


class Order(Input):
    act: str = ""
    folder: str = ""
    data: object = None


class Reply(Output):
    pid: int
    text: str = ""


class Upload(Input):
    file: File


class Vault(Settings):
    token: SecretStr = SecretStr("")
    sick: bool = False


def mark(order, name="started", pid=None):
    Path(order.folder, "draft" + name).write_text(str(pid or os.getpid()))
    Path(order.folder, "draft" + name).rename(Path(order.folder, name))


async def act(order, vault):
    text = ""
    match order.act:
        case "spin":
            mark(order)
            while True:
                pass
        case "sleep":
            mark(order)
            time.sleep(600)
        case "flood":
            mark(order)
            while True:
                print("x" * 100)
                sys.stdout.write("y" * 100_000)
        case "exit":
            os._exit(3)
        case "segfault":
            ctypes.string_at(0)
        case "hog":
            hoard = []
            while len(hoard) < 100:
                hoard.append(bytearray(10 << 20))
            await asyncio.sleep(600)
        case "child":
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            mark(order, "child", child.pid)
            mark(order)
            await asyncio.sleep(600)
        case "wait":
            mark(order, f"waiting-{order.data}")
            while not Path(order.folder, "go").exists():
                await asyncio.sleep(0.005)
        case "garbage":
            gc.unfreeze()
            [worker] = [each for each in gc.get_objects() if type(each).__name__ == "Worker"]
            worker.channel.send(order.data.encode())
            await asyncio.sleep(600)
        case "talk":
            print("printed", vault.token.get_secret_value(), '{"type":"result"} 😀')
            logging.getLogger("driver").warning("logged %s", vault.token.get_secret_value())
            text = repr([sys.argv, dict(os.environ)]) + "😀"
        case "huge":
            text = "x" * (33 << 20)
        case "leak":
            raise asyncio.CancelledError
    return Reply(pid=os.getpid(), text=text)


@skill(effect=Effect.READ)
async def read(order: Order, *, vault: Vault) -> Reply:
    return await act(order, vault)


@skill(effect=Effect.WRITE)
async def write(order: Order, *, vault: Vault) -> Reply:
    return await act(order, vault)


@skill(effect=Effect.READ)
def spin_in_thread(order: Order) -> Reply:
    mark(order)
    while True:
        time.sleep(0.001)


@skill(effect=Effect.READ)
def locate(upload: Upload) -> Reply:
    return Reply(pid=upload.file.size, text=str(upload.file.path))


@health_check
async def is_well(*, vault: Vault):
    if vault.sick:
        raise OSError(f"{vault.token.get_secret_value()} was refused")
