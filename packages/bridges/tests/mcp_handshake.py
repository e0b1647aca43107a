"""A server of revision 2025-06-18 that misbehaves on request. Its tools are in the file that TOOLS names."""

import json
import os
import sys
import time
from pathlib import Path


def answer(request, tools):
    reply, params = {"jsonrpc": "2.0", "id": request["id"]}, request.get("params", {})
    match request["method"]:
        case "initialize":
            info = {"name": "old", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list":
            at = int(params.get("cursor", 0))
            result = {"tools": tools[at : at + 2], **({"nextCursor": str(at + 2)} if tools[at + 2 :] else {})}
        case "tools/call":
            given = params["arguments"]
            if "exit" in given:
                os._exit(3)
            time.sleep(given.get("sleep", 0))
            own = {"content": [], "structuredContent": {"pid": os.getpid(), "env": dict(os.environ)}}
            result = given.get("result", own)
        case _:
            return reply | {"error": {"code": -32601, "message": "unknown method"}}
    return reply | {"result": result}


if __name__ == "__main__":
    print("a banner that does not belong here")
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps(answer(request, json.loads(Path(os.environ["TOOLS"]).read_text()))))
