"""A server with the command line and routes of AgentAPI."""
import json
import os
from typing import Self

from server import Server
from waiting import Failed, until


class AgentAPI(Server):
    health, first = "/status", ""

    def prepare(self) -> list[str]:
        if self.many:
            # A hosted session runs only a known agent, so the stand-in takes the name of one that speaks ACP.
            self.install_agent(self.home / "bin" / "kimi")
            self.env["PATH"] = f"{self.home / 'bin'}:{os.defpath}"
            self.health = "/v1/server"
            return []
        return ["--type", "custom", *(["--experimental-acp"] if self.subject.mode == "acp" else []), "--", *self.agent]

    def ready(self) -> Self:
        until("the first stable", self.up().stable)
        return self

    def add_session(self) -> str:
        task = json.loads(self.request("/v1/tasks", {"runtime": "kimi", "projectPath": str(self.home), "prompt": "hello"}))
        task = json.loads(self.request(f"/v1/tasks/{task['key']}?wait=30"))
        if task.get("outcome") != "completed":
            raise Failed(f"a session's first task did not complete: {task}")
        return f"/s/{task['sessionId']}"

    def post(self, session: str, text: str) -> None:
        self.request(session + "/message", {"type": "user", "content": text})

    def stable(self) -> bool:
        return bool(json.loads(self.request("/status"))["status"] == "stable")

    def transcript(self) -> bytes:
        return self.request("/messages")

    def events_path(self, session: str) -> str:
        return session + "/events?sync=1&delta=1"

    def ends_turn(self, event: bytes) -> bool:
        return b"status_change" in event[:80] and b'"stable"' in event
