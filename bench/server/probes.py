"""The probes of stand-in agents. Each starts its own servers, and names its figures as table.py does."""
import itertools
import time
from collections.abc import Callable

from agentapi import AgentAPI
from readers import LINE, Crowd, Reader, delays
from server import Subject
from waiting import NotApplicable, ms, now, percentile, until

Figures = dict[str, float]
PROBES: dict[str, Callable[[Subject], Figures]] = {}


def probe(measure: Callable[[Subject], Figures]) -> Callable[[Subject], Figures]:
    PROBES[measure.__name__] = measure
    return measure


@probe
def startup(subject: Subject) -> Figures:
    """From exec to the first 200, 15 times."""
    times = []
    for _ in range(15):
        with subject.start() as s:
            s.up()
            times.append(ms(now() - s.started))
    return {"time": percentile(times, 50)}


@probe
def idle(subject: Subject) -> Figures:
    """10 s with the agent up and no client."""
    with subject.start() as s:
        s.ready()
        time.sleep(2)
        before = s.cpu()
        time.sleep(10)
        return {"cpu": (s.cpu() - before) * 10, "rss": s.mib(), "private": s.mib("RssAnon")}


@probe
def send(subject: Subject) -> Figures:
    """21 short turns, each POST on a new connection."""
    with subject.start() as s:
        reader = Reader(s.ready().dial())
        turns = [s.turn(f"hello {i}") for i in range(21)]
        ends = [at for at, event in reader.quiet().events if s.ends_turn(event)]
        lags = [ms(min(at for at in ends if at > t.done) - t.done) for t in turns]
        return {"post": percentile((ms(t.received - t.sent) for t in turns), 50), "stable": percentile(lags, 50)}


@probe
def relay(subject: Subject) -> Figures:
    """300 lines, 23 ms apart, to one client."""
    with subject.start() as s:
        reader = Reader(s.ready().dial())
        s.turn("stream 300 23")
        seen = delays(reader.quiet().events).values()
        return {"p50": percentile(seen, 50), "p99": percentile(seen, 99)}


@probe
def stream(subject: Subject) -> Figures:
    """2,000 lines, 5 ms apart, to one client."""
    with subject.start() as s:
        reader = Reader(s.ready().dial())
        before, replayed = s.cpu(), reader.size
        s.turn("stream 2000 5")
        return {"cpu": s.cpu() - before, "wire": (reader.quiet().size - replayed) / (65 * 2000)}


@probe
def fanout(subject: Subject) -> Figures:
    """310 lines, 20 ms apart, to 99 clients, until each has the 300th."""
    with subject.start() as s, Crowd() as crowd:
        rss = s.ready().mib()
        for _ in range(99):
            crowd.add(s.dial())
        time.sleep(0.5)
        before = s.cpu()
        s.post_aside(s.first, "stream 310 20")
        crowd.read_until(b"L00300 T", 14)  # some servers drop the last line
        return {"cpu": s.cpu() - before, "added": s.mib("VmHWM") - rss,
                "served": sum(b"00299" in seen for seen in crowd.delays())}


@probe
def burst(subject: Subject) -> Figures:
    """3,000 lines at once, read back afterwards."""
    with subject.start() as s:
        s.ready().turn("stream 3000 0")
        time.sleep(0.5)
        got = [number for number, _ in LINE.findall(s.transcript())]
        return {"lines": len(set(got)), "misplaced": sum(b <= a for a, b in itertools.pairwise(got))}


@probe
def sleeper(subject: Subject) -> Figures:
    """A client sleeps through 5,000 lines, 1 ms apart, and then reads."""
    with subject.start() as s:
        asleep = s.ready().dial(stalled=True)
        time.sleep(0.2)
        s.turn("stream 5000 1")
        return {"lines": len(delays(Reader(asleep).quiet().events))}


@probe
def pause(subject: Subject) -> Figures:
    """The agent is silent for 5 s in a turn."""
    if subject.kind is not AgentAPI:
        raise NotApplicable
    with subject.start() as s:
        reader, stable = Reader(s.ready().dial()), []
        s.post_aside(s.first, "pause 5")
        began = until("the agent", lambda: s.noted("received"))[0]
        while not (done := s.noted("done")):
            if s.stable():
                stable.append(now())
            time.sleep(0.05)
        stable += [at for at, event in reader.events if s.ends_turn(event)]
        return {"stable": any(began < at < done[0] for at in stable)}


@probe
def crash(subject: Subject) -> Figures:
    """With a state file: a turn, SIGKILL at once, and a restart."""
    if subject.kind is not AgentAPI:
        raise NotApplicable
    with subject.start("--state-file", "state") as s:
        s.ready().turn("alpha")
    with subject.start("--state-file", "state", home=s.home) as s:
        return {"survives": b"echo: alpha" in s.ready().transcript()}


@probe
def sessions(subject: Subject) -> Figures:
    """200 sessions, each with an agent and a client, stream 100 lines, 100 ms apart."""
    if subject.mode != "acp":
        raise NotApplicable
    with subject.start(many=True) as s, Crowd() as crowd:
        rss = s.up().mib()
        started = [s.add_session() for _ in range(200)]
        for session in started:
            crowd.add(s.dial(session))
        before = s.cpu()
        for session in started:
            s.post_aside(session, "stream 100 100")
        crowd.read_until(b"L00100 T", 30)
        until("the agents", lambda: len(s.noted("done")) == 2 * len(started))
        cpu, added = s.cpu() - before, s.mib("VmHWM") - rss
        seen = [delay for lines in crowd.delays() for delay in lines.values()]
        return {"cpu": cpu, "added": added, "lines": len(seen), "p50": percentile(seen, 50), "p99": percentile(seen, 99)}


@probe
def streams(subject: Subject) -> Figures:
    """5,000 event streams idle for 30 s, which takes in the keep-alives, and then get a reply."""
    if subject.mode != "acp":
        raise NotApplicable
    with subject.start() as s, Crowd() as crowd:
        rss = s.ready().mib()
        for _ in range(5000):
            crowd.add(s.dial())
        time.sleep(1)
        before = s.cpu()
        time.sleep(30)
        cpu, each = (s.cpu() - before) / 30 * 100, (s.mib() - rss) * 1024 / 5000
        s.post_aside(s.first, "stream 2 0")
        crowd.read_until(b"L00002 T", 15)
        seen = [lines[b"00001"] for lines in crowd.delays() if b"00001" in lines]
        return {"cpu": cpu, "each": each, "served": len(seen), "last": percentile(seen, 100)}
