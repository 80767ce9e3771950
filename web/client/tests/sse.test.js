import assert from "node:assert/strict";
import { test } from "node:test";
import { entry } from "./installed.js";

const { frameParser } = await import(new URL("sse.js", entry));

let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const pick = (choices) => choices[below(choices.length)];
const some = (most, make) => Array.from({ length: below(most + 1) }, make);

function parseInPieces(bytes) {
  const parse = frameParser();
  const frames = [];
  for (let at = 0; at < bytes.length;) frames.push(...parse(bytes.subarray(at, (at += below(9)))));
  return frames;
}

test("frames come out as they went in, with any line ending and in any pieces", () => {
  const line = () => some(6, () => pick(["a", " ", ":", "é", "🙂", "data: ", "\u2028"])).join("");
  for (let round = 0; round < 2000; round++) {
    const frames = some(4, () => ({
      name: `n${line()}`,
      data: [line(), ...some(2, line)].join("\n"),
      id: pick([undefined, "7"]),
    }));
    const written = frames.map(
      ({ name, data, id }) =>
        `${pick(["", ": beat\n\n"])}${id ? `id:${id}\n` : ""}event: ${name}\ndata: ${data.replaceAll("\n", "\ndata: ")}\n\n`,
    );
    const text = `${pick(["", "\uFEFF"])}${written.join("")}data: cut short\n`.replaceAll("\n", pick(["\n", "\r\n", "\r"]));
    assert.deepEqual(parseInPieces(Buffer.from(text)), frames, JSON.stringify(text));
  }
});

test("any bytes give the same frames in pieces as whole", () => {
  for (let round = 0; round < 2000; round++) {
    const parts = some(40, () => Buffer.from(pick(["data", "id", "event", ":", " ", "\n", "\n", "\r", [below(256)]])));
    const bytes = Buffer.concat(parts);
    assert.deepEqual(parseInPieces(bytes), frameParser()(bytes), bytes.toString("hex"));
  }
});
