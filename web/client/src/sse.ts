export interface Frame {
  name: string;
  data: string;
  id?: string;
}

/** Makes a parser of server-sent events. It takes the bytes in any pieces, and gives the frames that each completes. */
export function frameParser() {
  const decoder = new TextDecoder();
  let rest = "";
  let afterReturn = false;
  let fields: { name?: string; id?: string; data: string[] } = { data: [] };

  return (bytes: Uint8Array) => {
    const frames: Frame[] = [];
    const text = decoder.decode(bytes, { stream: true });
    if (text === "") return frames;
    // Only the new text is searched, so a long line costs linear time.
    const lines = text.slice(afterReturn && text.startsWith("\n") ? 1 : 0).split(/\r\n?|\n/);
    afterReturn = text.endsWith("\r");
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    for (const line of lines) {
      const colon = line.includes(":") ? line.indexOf(":") : line.length;
      const [field, value] = [line.slice(0, colon), line.slice(colon + (line[colon + 1] === " " ? 2 : 1))];
      if (field === "event") fields.name = value;
      if (field === "id") fields.id = value;
      if (field === "data") fields.data.push(value);
      if (line !== "") continue;
      if (fields.data.length > 0) frames.push({ name: fields.name || "message", data: fields.data.join("\n"), id: fields.id });
      fields = { data: [] };
    }
    return frames;
  };
}
