"""The figures, their targets, and the table that sets them beside a peer's."""
from dataclasses import dataclass

# By mode, then by "probe.figure".
Results = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Row:
    """A target is the most that is allowed, or for a count or a yes/no the only right value."""
    key: str
    label: str
    unit: str
    target: float | dict[str, float] | None = None

    @property
    def exact(self) -> bool:
        return self.unit in ("count", "yes/no")

    def show(self, value: float | None) -> str:
        if value is None:
            return ""
        if self.unit == "yes/no":
            return "yes" if value else "no"
        if self.unit == "count":
            return f"{value:,.0f}"
        return (f"{value:,.0f} " if value >= 100 else f"{value:.3g} ") + self.unit

    def cells(self, mode: str, ours: float, peer: float | None) -> list[str]:
        target = self.target.get(mode) if isinstance(self.target, dict) else self.target
        met = "" if target is None else "met" if (ours == target if self.exact else ours <= target) else "MISSED"
        ratio = f"{ours / peer:.2f}" if peer and not self.exact else ""
        return [self.label, mode, self.show(ours), self.show(target), met, self.show(peer), ratio]


ROWS = [
    Row("startup.time", "Start to the first 200", "ms", 25),
    Row("idle.cpu", "Idle: CPU", "%", 0.05),
    Row("idle.rss", "Idle: resident memory", "MiB", 22),
    Row("idle.private", "Idle: private memory", "MiB", 7),
    Row("send.post", "POST to the agent", "ms", {"pty": 30, "acp": 1.5}),
    Row("send.stable", "End of output to stable", "ms", {"pty": 150}),
    Row("relay.p50", "Output to a client: median", "ms", {"pty": 4, "acp": 0.7}),
    Row("relay.p99", "Output to a client: 99th percentile", "ms"),
    Row("stream.cpu", "2,000 lines: CPU", "s", 0.5),
    Row("stream.wire", "2,000 lines: sent for each byte", "B", 2.5),
    Row("fanout.cpu", "99 readers: CPU", "s", 0.8),
    Row("fanout.added", "99 readers: added memory", "MiB", 6),
    Row("fanout.served", "99 readers: served", "count", 99),
    Row("burst.lines", "Burst: lines that come back", "count", 3000),
    Row("burst.misplaced", "Burst: lines out of order", "count", 0),
    Row("sleeper.lines", "Lines that a sleeping reader sees", "count", 5000),
    Row("pause.stable", "Stable during a 5 s pause", "yes/no", False),
    Row("crash.survives", "A turn survives SIGKILL", "yes/no", True),
    Row("sessions.lines", "200 sessions: lines that arrive", "count", 20000),
    Row("sessions.cpu", "200 sessions: CPU", "s"),
    Row("sessions.added", "200 sessions: added memory", "MiB"),
    Row("sessions.p50", "200 sessions: delay, median", "ms"),
    Row("sessions.p99", "200 sessions: delay, 99th percentile", "ms"),
    Row("streams.cpu", "5,000 idle streams: CPU", "%"),
    Row("streams.each", "5,000 idle streams: memory of each", "KiB"),
    Row("streams.served", "5,000 idle streams: get the next reply", "count", 5000),
    Row("streams.last", "5,000 idle streams: the last gets it in", "ms"),
    Row("turn.direct-ms", "Real turn: driven directly", "ms"),
    Row("turn.direct-cpu-ms", "Real turn: the agent's CPU", "ms"),
    Row("turn.relay-ms", "A bare relay: added time", "ms"),
    Row("turn.relay-cpu", "A bare relay: its CPU to the agent's", "%"),
    Row("turn.plain-ms", "Real turn: added time", "ms", 5),
    Row("turn.plain-spread-ms", "Real turn: its interquartile range", "ms"),
    Row("turn.plain-cpu", "Real turn: our CPU to the agent's", "%", 5),
    Row("turn.checkpoints-ms", "With checkpoints: added time", "ms", 5),
    Row("turn.checkpoints-cpu", "With checkpoints: our CPU to the agent's", "%", 5),
]


def render(ours: Results, peer: Results) -> str:
    """Markdown, with the last two columns only if there is a peer."""
    header = ["Measure", "Mode", "agentapi", "Target", "Verdict", *(["Peer", "Ours / peer"] if peer else [])]
    rows = [row.cells(mode, figures[row.key], peer.get(mode, {}).get(row.key))[:len(header)]
            for row in ROWS for mode, figures in ours.items() if row.key in figures]
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, cells, widths)) + " |" for cells in lines)
