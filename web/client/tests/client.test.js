import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { inspect, promisify } from "node:util";
import { Lab } from "../../tests/server.js";
import { entry, project } from "./installed.js";

const { Client, Refusal, Unreachable } = await import(entry);

async function serve(t, { flags = [], token } = {}) {
  const lab = await Lab.open();
  t.after(() => lab.close());
  if (token) lab.env.AGENTAPI_API_TOKEN = token;
  const server = await lab.demo("--state-db", `${lab.home}/state.db`, ...flags);
  return { server, client: new Client(server.url, { token, retryMs: Infinity }) };
}

const node = (...args) =>
  promisify(execFile)(process.execPath, args, { cwd: project }).then(
    ({ stdout }) => stdout,
    (error) => assert.fail(error.message + error.stdout),
  );

const allow = ({ options }) => ({ option_id: options.find(({ kind }) => kind === "allow").id });

test("the manual's example compiles strictly, and prints what it says", async (t) => {
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync("../docs/clients.md", "utf8"));
  writeFileSync(join(project, "example.mts"), example);
  const misuses = ["c.start({ prompt: 1 })", 'c.GET("/nowhere")', 'c.GET("/v1/tasks/{key}")', '(await c.get("k")).nothing'];
  const misuse = misuses.map((line) => `// @ts-expect-error\n${line};\n`).join("");
  writeFileSync(join(project, "misuse.mts"), `import { Client } from "agentapi-client";\ndeclare const c: Client;\n${misuse}`);
  const flags = ["--strict", "--skipDefaultLibCheck", "--module", "nodenext", "--target", "es2022"];
  await node(resolve("node_modules/typescript/bin/tsc"), ...flags, "example.mts", "misuse.mts");
  await serve(t, { flags: ["--port", "3284"] }); // the lab has a network of its own
  const promised = [...example.matchAll(/console\.log.*\/\/ (.*\n)/g)].map((match) => match[1]);
  assert.equal(await node("example.mjs"), promised.join(""));
});

test("tasks, with a token", async (t) => {
  const token = "sésame+42";
  const { server, client } = await serve(t, { token });
  const newest = async () => (await client.list({ limit: 1 })).tasks[0];

  await t.test("start, wait, respond and get", async () => {
    const { key, sessionId } = await client.start({ prompt: "approve" });
    const { request } = await client.wait(key);
    await client.respond(sessionId, request.id, allow(request));
    const ended = await client.wait(key, { past: request.id });
    assert.match(ended.reply, /was allowed/);
    assert.equal((await client.get(key)).outcome, "completed");
  });

  await t.test("run denies what nobody is there to answer", async () => {
    assert.match((await client.run({ prompt: "approve" })).reply, /was refused/);
  });

  await t.test("run goes on if someone else has answered first", async () => {
    const answer = async (request, { sessionId }) => {
      await client.respond(sessionId, request.id, allow(request));
      return allow(request);
    };
    assert.match((await client.run({ prompt: "approve" }, { answer })).reply, /was allowed/);
  });

  await t.test("an abort, or an answer that throws, cancels a run", async () => {
    const reason = new Error("enough");
    const life = new AbortController();
    const answers = [() => Promise.reject(reason), () => new Promise(() => life.abort(reason))];
    for (const answer of answers) {
      await assert.rejects(client.run({ prompt: "approve" }, { answer, signal: life.signal }), reason);
      const { key, request } = await newest();
      assert.equal((await client.wait(key, { past: request?.id })).outcome, "cancelled");
    }
  });

  await t.test("an abort ends a wait and a stream, and cancel ends the task", async () => {
    const { key, sessionId } = await client.start({ prompt: "slow" });
    const life = new AbortController();
    const waiting = assert.rejects(client.wait(key, life), { name: "AbortError" });
    const read = async () => {
      for await (const { name } of client.events(sessionId, life)) if (name === "item_delta") setImmediate(() => life.abort());
    };
    await assert.rejects(read, { name: "AbortError" });
    await waiting;
    assert.equal((await client.get(key)).status, "running");
    await client.cancel(key);
    assert.equal((await client.wait(key)).outcome, "cancelled");
    await assert.rejects(client.cancel(key), { status: 409 });
  });

  await t.test("pages fit together", async () => {
    const first = await client.list({ limit: 2 });
    const rest = await client.list({ before: first.next });
    assert.equal(first.tasks.length, 2);
    assert.deepEqual([...first.tasks, ...rest.tasks], (await client.list()).tasks);
  });

  await t.test("errors say what is wrong, and are not retried", async () => {
    const guest = new Client(server.url, { retryMs: Infinity });
    await assert.rejects(guest.run({ prompt: "hello" }), (error) => error instanceof Refusal && error.status === 401);
    await assert.rejects(client.run({ prompt: "" }), { status: 400, message: /prompt/ });
    await assert.rejects(client.wait("no/such?key"), { status: 404, message: /task/ });
    await assert.rejects(client.events("nobody").next(), { status: 404 });
    await assert.rejects(client.get(".."), /key cannot be/);
    assert.throws(() => new Client("localhost:3284"), /address must look like/);
    assert.throws(() => new Client(server.url, { token: "a\nb" }), /line break/);
    assert.ok(!inspect(client, { showHidden: true }).includes("same+42"));
    const page = new Client(server.url, { fetch: async () => new Response("<html>") });
    await assert.rejects(page.list(), /does not answer as agentapi/);
    await assert.rejects(page.events("any").next(), /does not answer as agentapi/);
  });

  await t.test("a server that stays away is given up", async () => {
    await server.stop();
    const hasty = new Client(server.url, { retryMs: 1 });
    await assert.rejects(hasty.run({ prompt: "hello" }), Unreachable);
    await assert.rejects(hasty.events("any").next(), Unreachable);
  });
});

test("a run whose acceptance is lost in a crash runs once", async (t) => {
  const { server, client } = await serve(t);
  await client.start({ prompt: "slow" }); // keeps the next task in the queue
  let restarted;
  const lossy = async (url, init) => {
    const response = await fetch(url, init);
    if (restarted) return response;
    await server.stop("SIGKILL");
    restarted = server.start();
    throw new Error("the reply is lost");
  };
  const task = await new Client(server.url, { fetch: lossy, retryMs: Infinity }).run({ prompt: "echo once" });
  await restarted;
  assert.equal(task.outcome, "completed");
  assert.deepEqual(await server.prompts(), ["slow", "echo once"]);
});

test("a redirected start is no success, and a read follows", async (t) => {
  const proxy = createServer(({ url }, reply) =>
    url.startsWith("/new/") ? reply.end('{"tasks":[]}') : reply.writeHead(301, { Location: `/new${url}` }).end(),
  ).listen(0, "127.0.0.1");
  t.after(() => proxy.close());
  await once(proxy, "listening");
  const client = new Client(`http://127.0.0.1:${proxy.address().port}`, { retryMs: Infinity });
  await assert.rejects(client.start({ prompt: "hello" }), /redirects to \/new\/v1\/tasks/);
  await assert.rejects(client.run({ prompt: "hello" }), /redirects/);
  assert.deepEqual(await client.list(), { tasks: [] });
});

test("a wait pauses when a stopping server answers at once", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  t.mock.method(performance, "now", () => 0);
  const statuses = ["running", "ended"];
  const fetch = async () => ({ ok: true, text: async () => JSON.stringify({ status: statuses.shift() }) });
  const waiting = new Client("http://localhost", { fetch }).wait("key");
  await new Promise(setImmediate);
  t.mock.timers.tick(249);
  await new Promise(setImmediate);
  assert.deepEqual(statuses, ["ended"]);
  t.mock.timers.tick(1);
  assert.equal((await waiting).status, "ended");
});

/** Holds a session's texts by the manual's three rules. */
function apply(texts, { name, data }) {
  if (name === "session_sync" && data.full) texts.clear();
  if (name === "item_update") texts.set(data.id, (data.append ? texts.get(data.id) : "") + data.text);
  if (name === "item_delta") texts.set(data.id, texts.get(data.id) + data.text);
}

test("events go on through a restart and a crash with no gap or repeat", async (t) => {
  const { server, client } = await serve(t);
  const { sessionId } = await client.run({ prompt: "warn" });
  const events = client.events(sessionId);
  const texts = new Map();
  const seen = [];
  const readUntil = async (wanted) => {
    do {
      seen.push((await events.next()).value);
      apply(texts, seen.at(-1));
    } while (!wanted(seen.at(-1)));
  };
  const named = (name) => seen.filter((event) => event.name === name).map(({ data }) => data);

  const breakWith = async (signal) => {
    await client.start({ prompt: "slow" });
    await readUntil(({ name }) => name === "item_delta");
    await server.stop(signal);
    // This reader is slow: the next task is over before it connects again.
    await server.start();
    const { key } = await client.run({ prompt: `echo after ${signal}` });
    await readUntil(({ name, data }) => name === "task_update" && data.task_key === key && data.outcome);
    const { items } = await client.session(sessionId).GET("/transcript");
    assert.deepEqual(texts, new Map(items.map(({ id, text }) => [id, text])));
  };

  await breakWith("SIGTERM");
  const fulls = () => named("session_sync").map(({ full }) => full);
  assert.deepEqual(fulls(), [true, false]);
  const ends = named("task_update").flatMap(({ outcome }) => outcome ?? []);
  assert.deepEqual(ends, ["completed", "interrupted", "completed"]);
  const finished = named("item_update").flatMap(({ id, done }) => (done ? id : []));
  assert.deepEqual(finished.toSorted(), [...texts.keys()].sort());
  assert.equal(named("agent_error").filter(({ message }) => message.includes("provider was slow")).length, 1);

  await breakWith("SIGKILL");
  assert.deepEqual(fulls(), [true, false, true]);
  await events.return();

  const from = { epoch: named("session_sync").at(-1).epoch, id: seen.findLast(({ id }) => id).id };
  await client.run({ prompt: "echo elsewhere" });
  for await (const { name, data } of client.events(sessionId, { from })) {
    if (name !== "item_update") continue;
    assert.equal(data.text, "echo elsewhere");
    break;
  }
});
