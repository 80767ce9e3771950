import { Paperclip } from "lucide-react";
import { baseName } from "../lib/format";
import { useLive } from "../state/live";
import { Picture } from "../ui/Picture";

const upload = /(?:^|\/)([0-9a-f]{16,})\/([^/]+\.(?:png|jpe?g|gif|webp|bmp))$/i;

/** An uploaded file, by its path on the server, which ends in its checksum and its name. */
export function Attachment({ path }: { path: string }) {
  const live = useLive();
  const [, checksum, name] = upload.exec(path) ?? [];
  if (name) return <Picture src={live.address(`uploads/${checksum}/${encodeURIComponent(name)}`)} name={name} />;
  return (
    <span className="chip" title={path}>
      <Paperclip /> <span className="clip">{baseName(path)}</span>
    </span>
  );
}

/** Parts a message into its words and the lines at its end that attach files. */
export function splitAttachments(content: string) {
  const lines = content.split("\n");
  const files = lines.splice(lines.findLastIndex((line) => !/^@"[^"]+"$/.test(line)) + 1).map((line) => line.slice(2, -1));
  return { text: lines.join("\n"), files };
}
