// Compresses Vite's output into dist, which is committed so that `go install` gives the chat too.
// With --check it only says whether dist is fresh.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";

const read = (dir, decode) =>
  new Map(
    readdirSync(dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((path) => [relative(dir, path).replace(/\.gz$/, ""), decode(readFileSync(path))]),
  );

const built = read("node_modules/.cache/chat", (data) => data);
// Contents are compared, since each version of zlib compresses in its own way.
const packed = read("dist", gunzipSync);
const stale = [...new Set([...built.keys(), ...packed.keys()])].filter(
  (name) => !built.has(name) || !packed.get(name)?.equals(built.get(name)),
);

if (process.argv.includes("--check") && stale.length > 0) {
  console.error(`web/dist is out of date (${stale.join(", ")}): run \`make chat\``);
  process.exit(1);
}
for (const name of stale) {
  const path = join("dist", `${name}.gz`);
  if (built.has(name)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, gzipSync(built.get(name), { level: 9 }));
  } else {
    rmSync(path);
  }
}
