import { useEffect, useEffectEvent, useState } from "react";
import { messageOf } from "../lib/format";
import { type Live, useLive } from "../state/live";
import { addToDraft } from "../state/outbox";
import { tell } from "../state/toasts";

const uploadLimit = 10 * 1024 * 1024;

async function upload(live: Live, file: File) {
  if (file.size > uploadLimit) throw new Error("It is over the limit of 10 MB.");
  const form = new FormData();
  form.set("file", file, file.name.replaceAll('"', "'")); // a quote would end the message's @"path"
  const { filePath } = await live.api.POST("/upload", { body: form });
  addToDraft(live, { files: [filePath] });
}

/** Attaches files to the draft, also those that are dropped anywhere on the page. */
export function useUploads() {
  const live = useLive();
  const [uploading, setUploading] = useState(0);
  const [dragging, setDragging] = useState(false);
  const attach = (files: FileList | null) => {
    for (const file of files ?? []) {
      setUploading((count) => count + 1);
      void upload(live, file)
        .catch((error: unknown) => tell({ text: `${file.name} was not attached. ${messageOf(error)}`, failure: true }))
        .then(() => setUploading((count) => count - 1));
    }
  };
  const onDrag = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setDragging(event.type === "dragover");
    if (event.type === "drop") attach(event.dataTransfer.files);
  });
  useEffect(() => {
    const life = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, (event) => onDrag(event), life);
    return () => life.abort();
  }, []);
  return { attach, uploading: uploading > 0, dragging };
}
