import { Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import { download } from "../lib/browser";
import { asJSON, plural } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { useLive } from "../state/live";
import { attempt } from "../state/toasts";
import { ask } from "../ui/ask";
import { Button, IconButton } from "../ui/Button";
import { Problem } from "../ui/Modal";
import { type Change, objectIn, RestartChoice, type Servers } from "./mcp";

export function MCPProfiles({ servers, change }: { servers: Servers; change: Change }) {
  const { api } = useLive();
  const picker = useRef<HTMLInputElement>(null);
  const [changes, setChanges] = useState(0);
  const { data, error } = useLoad(String(changes), (signal) => api.GET("/mcp/profiles", { signal }));
  const profiles = data?.profiles ?? {};
  const reloading = (work: Promise<unknown>) => work.finally(() => setChanges((count) => count + 1));
  const put = (name: string, servers: Servers) =>
    reloading(api.PUT("/mcp/profiles/{name}", { params: { path: { name } }, body: { servers } }));

  const save = () =>
    ask({
      title: "Save these servers as a profile",
      action: "Save",
      children: (
        <label>
          Name <small>A profile of the same name is replaced.</small>
          <input name="name" required autoCapitalize="off" />
        </label>
      ),
      run: (field) => put(field("name").trim(), servers),
    });
  const apply = (name: string) =>
    ask({
      title: `Apply ${name}?`,
      action: "Apply",
      children: (
        <>
          <p>Its servers replace all that there are now.</p>
          <RestartChoice />
        </>
      ),
      run: change((query) => api.POST("/mcp/profiles/{name}/apply", { params: { query, path: { name } } })),
    });
  const remove = (name: string) =>
    ask({
      title: `Delete the profile ${name}?`,
      action: "Delete",
      danger: true,
      children: <p>The servers in use stay as they are.</p>,
      run: () => reloading(api.DELETE("/mcp/profiles/{name}", { params: { path: { name } } })),
    });
  const offerImport = async (file: File) => {
    const incoming = Object.entries(objectIn(await file.text()));
    ask({
      title: `Import ${plural(incoming.length, "profile")}?`,
      action: "Import",
      children: <p>{incoming.map(([name]) => (Object.hasOwn(profiles, name) ? `${name} (replaces yours)` : name)).join(", ")}</p>,
      run: async () => {
        for (const [name, theirs] of incoming) await put(name, theirs as Servers);
      },
    });
  };

  return (
    <>
      <h3 className="caption">Profiles</h3>
      <div className="actions">
        <Button onClick={save}>Save as a profile…</Button>
        <Button onClick={() => picker.current?.click()}>Import…</Button>
        <Button disabled={!data} onClick={() => download("mcp-profiles.json", "application/json", asJSON(profiles))}>
          Export
        </Button>
        <input
          ref={picker}
          type="file"
          accept=".json"
          hidden
          onChange={({ target }) => {
            if (target.files?.[0]) attempt(offerImport(target.files[0]));
            target.value = "";
          }}
        />
      </div>
      <Problem text={error} />
      <ul className="bare" aria-label="MCP profiles">
        {Object.entries(profiles).map(([name, theirs]) => (
          <li key={name} className="row split">
            <div>
              <b>{name}</b> <small>{Object.keys(theirs).join(", ") || "No servers"}</small>
            </div>
            <div className="actions">
              <Button onClick={() => apply(name)}>Apply…</Button>
              <IconButton icon={Trash2} label={`Delete ${name}`} onClick={() => remove(name)} />
            </div>
          </li>
        ))}
      </ul>
    </>
  );
}
