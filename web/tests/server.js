import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "@playwright/test";

async function control(method, path) {
  const response = await fetch(process.env.LAB_URL + path, { method });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** A throwaway home and git project with a scripted model, and the servers that run in it. */
export class Lab {
  servers = [];

  static async open() {
    return Object.assign(new Lab(), await (await control("POST", "/labs")).json());
  }

  async close() {
    await Promise.all(this.servers.map((server) => server.stop()));
    await control("DELETE", `/labs/${this.id}`);
  }

  awaitHold = (name) => control("POST", `/labs/${this.id}/await-hold/${name}`);
  release = (name) => control("POST", `/labs/${this.id}/release/${name}`);
  read = (name) => readFileSync(join(this.dir, name), "utf8");

  write(name, content) {
    mkdirSync(dirname(join(this.dir, name)), { recursive: true });
    writeFileSync(join(this.dir, name), content);
  }

  commit() {
    execFileSync("sh", ["-c", "git add -A && git commit -qm work --allow-empty"], { cwd: this.dir, env: this.env });
  }

  serve(...args) {
    const server = new Server(this, args);
    this.servers.push(server);
    return server.start();
  }

  demo = (...flags) => this.serve(...flags, "--", "native-demo");
}

class Server {
  port = 0;

  constructor(lab, args) {
    Object.assign(this, { lab, args });
  }

  /** Starts it, the second time on the same port. */
  async start() {
    const { dir: cwd, env } = this.lab;
    const args = ["server", "--port", this.port, ...this.args];
    this.process = spawn(process.env.AGENTAPI_BINARY, args, { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
    this.log = "";
    this.port = await new Promise((resolve, reject) => {
      this.process.on("close", () => reject(new Error(`the server ended: ${this.log}`)));
      this.process.stderr.on("data", (text) => {
        const port = /listening on http:\S+:(\d+)\n/.exec((this.log += text))?.[1];
        if (port) resolve(port);
      });
    });
    this.url = `http://localhost:${this.port}`;
    return this;
  }

  async stop(signal = "SIGTERM") {
    if (this.process.kill(signal)) await once(this.process, "exit");
  }

  /** Calls a route given as "METHOD /path", which must succeed. */
  async call(route, body) {
    const [method, path] = route.split(" ");
    const response = await fetch(this.url + path, {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
    return response.json();
  }

  send = async (content, prefix = "") => (await this.call(`POST ${prefix}/message`, { type: "user", content })).task_key;

  /** Runs tasks one after another, and returns when the last has ended. */
  async run(prompts, prefix = "") {
    let key;
    for (const prompt of prompts) key = await this.send(prompt, prefix);
    await expect.poll(async () => (await this.call(`GET ${prefix}/tasks/${key}`)).outcome, { intervals: [50] }).toBeDefined();
  }

  prompts = async () =>
    (await this.call("GET /messages")).messages.filter(({ role }) => role === "user").map(({ content }) => content);

  async session(title) {
    const { id } = await this.call("POST /v1/sessions", { runtime: "native-demo", projectPath: this.lab.dir });
    await this.call(`PATCH /v1/sessions/${id}`, { title });
    return id;
  }
}

export const numbered = (count, text) => Array.from({ length: count }, (_, i) => text(i + 1));
