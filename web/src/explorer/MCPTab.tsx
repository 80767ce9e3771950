import { Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { asJSON, excerpt } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { useLive } from "../state/live";
import { tell } from "../state/toasts";
import { ask } from "../ui/ask";
import { Button, IconButton } from "../ui/Button";
import { Problem } from "../ui/Modal";
import { type Change, objectIn, RestartChoice } from "./mcp";
import { MCPProfiles } from "./MCPProfiles";

const example = { command: "npx", args: ["-y", "@modelcontextprotocol/server-memory"] };

/** A server in a line, without its arguments, headers or query, where secrets are. */
function outline(config: unknown) {
  const { command, url } = Object(config) as Record<string, unknown>;
  return typeof url === "string" ? URL.parse(url)?.origin : typeof command === "string" ? excerpt(command) : "";
}

const tones = { ready: "good", unreachable: "bad", invalid: "bad" };

export function MCPTab() {
  const { api } = useLive();
  const [changes, setChanges] = useState(0);
  const [checks, setChecks] = useState<number>();
  const { data, error } = useLoad(String(changes), (signal) => api.GET("/mcp", { signal }));
  const checked = useLoad(checks?.toString(), (signal) => api.POST("/mcp/check", { body: {}, signal }));
  const results = checks === undefined ? undefined : checked.data?.results;

  const change: Change = (save) => async (field) => {
    const restart = field("restart") !== "";
    try {
      await save({ restart }, field);
      tell({ text: restart ? "Saved. The agent has restarted." : "Saved. The agent takes it at its next start." });
    } finally {
      setChanges((count) => count + 1); // a refused restart has still written the file
      setChecks(undefined);
    }
  };

  const edit = (name?: string) =>
    ask({
      title: name ? `Edit ${name}` : "Add an MCP server",
      action: "Save",
      children: (
        <>
          {!name && (
            <label>
              Name
              <input name="name" required autoCapitalize="off" />
            </label>
          )}
          <label>
            Configuration, as JSON
            <textarea
              name="config"
              className="mono"
              rows={8}
              spellCheck={false}
              defaultValue={asJSON(name ? data?.servers[name] : example)}
            />
          </label>
          <RestartChoice />
        </>
      ),
      run: change((query, field) => {
        const config = objectIn(field("config"));
        return name
          ? api.PATCH("/mcp/servers/{name}", { params: { query, path: { name } }, body: { config } })
          : api.POST("/mcp/servers", { params: { query }, body: { name: field("name").trim(), config } });
      }),
    });

  const remove = (name: string) =>
    ask({
      title: `Remove ${name}?`,
      action: "Remove",
      danger: true,
      children: <RestartChoice />,
      run: change((query) => api.DELETE("/mcp/servers/{name}", { params: { query, path: { name } } })),
    });

  if (!data) return <Problem text={error} />;
  return (
    <div className="scroller padded flow">
      <code className="muted">{data.path}</code>
      <div className="actions">
        <Button onClick={() => edit()}>Add a server…</Button>
        <Button onClick={() => setChecks((checks ?? 0) + 1)}>Check</Button>
      </div>
      <Problem text={checked.error} />
      <ul className="bare" aria-label="MCP servers">
        {Object.entries(data.servers).map(([name, config]) => {
          const result = results?.find((one) => one.name === name);
          return (
            <li key={name} className="row split">
              <div>
                <b>{name}</b> {result && <span className={`state ${tones[result.status]}`}>{result.status}</span>}
                <small>{result?.detail ?? outline(config)}</small>
              </div>
              <div>
                <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => edit(name)} />
                <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => remove(name)} />
              </div>
            </li>
          );
        })}
      </ul>
      <MCPProfiles servers={data.servers} change={change} />
    </div>
  );
}
