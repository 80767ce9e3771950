"""sandbox-agent, which relays raw ACP. It has no status or transcript, and a turn is one call."""
import itertools
from typing import Self

from readers import Reader
from server import Server

serial = itertools.count(1)


class SandboxAgent(Server):
    health, first = "/v1/health", "/v1/acp/first"

    def prepare(self) -> list[str]:
        self.install_agent(self.home / ".local/share/sandbox-agent/bin/agent_processes/mock-acp")
        self.env["SANDBOX_AGENT_REQUIRE_PREINSTALL"] = "1"  # or it would download an agent
        return ["--no-telemetry"]

    def call(self, session: str, method: str, params: object) -> None:
        self.request(session + "?agent=mock", {"jsonrpc": "2.0", "id": next(serial), "method": method, "params": params})

    def open(self, session: str) -> None:
        self.call(session, "initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        self.call(session, "session/new", {"cwd": str(self.home), "mcpServers": []})

    def ready(self) -> Self:
        self.up().open(self.first)
        return self

    def add_session(self) -> str:
        session = f"/v1/acp/s{next(serial)}"
        self.open(session)
        self.post(session, "hello")
        return session

    def post(self, session: str, text: str) -> None:
        self.call(session, "session/prompt", {"sessionId": "stand-in", "prompt": [{"type": "text", "text": text}]})

    def stable(self) -> bool:
        return True  # post has waited for the end

    def transcript(self) -> bytes:
        return b"".join(event for _, event in Reader(self.dial()).quiet().events)

    def events_path(self, session: str) -> str:
        return session

    def ends_turn(self, event: bytes) -> bool:
        return b'"stopReason"' in event
