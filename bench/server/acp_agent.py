"""A stand-in agent that speaks ACP. Each line of a reply is one chunk."""
import json
import sys

from script import answer


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(line: str) -> None:
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": line}}
    send(method="session/update", params={"sessionId": "stand-in", "update": update})


def main() -> None:
    for line in sys.stdin.buffer:
        match json.loads(line):
            case {"id": call, "method": "initialize"}:
                send(id=call, result={"protocolVersion": 1, "agentCapabilities": {}, "authMethods": []})
            case {"id": call, "method": "session/new"}:
                send(id=call, result={"sessionId": "stand-in"})
            case {"id": call, "method": "session/prompt", "params": {"prompt": blocks}}:
                answer("".join(block.get("text", "") for block in blocks), say)
                send(id=call, result={"stopReason": "end_turn"})
            case {"id": call, "method": _}:
                send(id=call, error={"code": -32601, "message": "method not found"})


if __name__ == "__main__":
    main()
