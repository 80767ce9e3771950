import { type ComponentProps, useState } from "react";
import { messageOf } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { server } from "../lib/server";
import { Button } from "../ui/Button";
import { Problem } from "../ui/Modal";

const groups = {
  "run.status_changed": "Status changes",
  "task.*": "Tasks",
  "request.*": "Approvals and questions",
  "login.*": "Logins",
  "limit.*": "Usage limits",
  "agent.error": "Errors",
  "instance.*": "Start, stop and heartbeats",
  "message.created": "Messages",
  "tool.completed": "Tool calls",
};

const read = (signal?: AbortSignal) => server.GET("/webhook", { signal });
type Webhook = Awaited<ReturnType<typeof read>>;

function Field({ label, ...props }: ComponentProps<"input"> & { label: string }) {
  return (
    <label>
      {label}
      <input autoCapitalize="off" autoComplete="off" {...props} />
    </label>
  );
}

function save(form: FormData) {
  const text = (name: string) => form.get(name) as string;
  const events = form.getAll("events") as string[];
  if (events.length === 0) throw new Error("Choose at least one kind of event. To send nothing, clear the URL.");
  const settings = {
    url: text("url").trim(),
    events,
    secret: form.has("unsign") ? "" : text("secret") || undefined,
    instance_id: text("instance_id"),
    public_url: text("public_url"),
    heartbeat_seconds: Number(text("heartbeat_seconds")),
    timeout_seconds: Number(text("timeout_seconds")),
    max_attempts: Number(text("max_attempts")),
    payload_template: text("payload_template"),
  };
  return server.PUT("/webhook", { body: settings });
}

async function test() {
  const { ok, status, error } = await server.POST("/webhook/test");
  if (!ok) throw new Error(error ?? `The receiver answered ${status}.`);
  return `The receiver answered ${status}.`;
}

function WebhookForm({ first }: { first: Webhook }) {
  const [hook, setHook] = useState(first);
  const [result, setResult] = useState<{ said?: string; error?: string }>({});
  const report = (work: () => Promise<string>) => {
    setResult({});
    void work().then(
      (said) => setResult({ said }),
      (error) => setResult({ error: messageOf(error) }),
    );
  };
  // A choice that was made elsewhere, such as a single type, gets a box of its own, so that saving keeps it.
  const choices = Object.entries({
    ...Object.fromEntries(first.events.map((name) => [name, name === "*" ? "Everything" : name])),
    ...groups,
  });
  return (
    <form
      className="form scroller"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        report(async () => {
          setHook(await save(new FormData(form)));
          form.querySelector<HTMLInputElement>("[name=secret]")!.value = "";
          return "Saved.";
        });
      }}
    >
      <Field label="Receiver URL" name="url" type="url" placeholder="Empty for no webhook" defaultValue={hook.url} />
      <fieldset>
        <legend>Events, of all sessions</legend>
        {choices.map(([name, label]) => (
          <label key={name} className="check">
            <input type="checkbox" name="events" value={name} defaultChecked={hook.events.includes(name)} /> {label}
          </label>
        ))}
      </fieldset>
      <Field
        label="Signing secret"
        name="secret"
        type="password"
        autoComplete="new-password"
        placeholder={hook.secret_set ? "Set; type to replace it" : "None"}
      />
      {hook.secret_set && (
        <label className="check">
          <input type="checkbox" name="unsign" /> Stop signing
        </label>
      )}
      <Field label="Instance ID" name="instance_id" defaultValue={hook.instance_id} />
      <Field label="Public URL" name="public_url" type="url" defaultValue={hook.public_url} />
      <Field
        label="Seconds between heartbeats (0 for none)"
        name="heartbeat_seconds"
        type="number"
        required
        defaultValue={hook.heartbeat_seconds}
      />
      <details>
        <summary>Delivery and payload</summary>
        <div className="form">
          <Field label="Timeout in seconds" name="timeout_seconds" type="number" defaultValue={hook.timeout_seconds} />
          <Field label="Attempts (0 retries for 24 hours)" name="max_attempts" type="number" defaultValue={hook.max_attempts} />
          <label>
            Payload template
            <textarea name="payload_template" className="mono" rows={4} spellCheck={false} defaultValue={hook.payload_template} />
          </label>
        </div>
      </details>
      <div className="sticky">
        <Problem text={result.error} />
        <div className="actions">
          <Button type="submit" tone="primary">
            Save
          </Button>
          <Button disabled={hook.url === ""} onClick={() => report(test)}>
            Send a test event
          </Button>
        </div>
        <p role="status" className="good">
          {result.said}
        </p>
      </div>
    </form>
  );
}

export function WebhookTab() {
  const { data, error } = useLoad("", read);
  return data ? <WebhookForm first={data} /> : <Problem text={error} />;
}
