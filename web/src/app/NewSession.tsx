import { useState } from "react";
import { NoMachine } from "../fleet/NoMachine";
import { server } from "../lib/server";
import { about, type Machine, machines, nameOf, open, sessions } from "../state/sessions";
import { showDialog } from "../ui/ask";
import { FormModal, Modal } from "../ui/Modal";

const distinct = (texts: (string | undefined)[]) => [...new Set(texts)].filter((text) => text !== undefined);

/** The agents and folders of these machines, or with none given of the server. The latest used come first. */
function offerOf(hosts?: Machine[]) {
  const info = about.get();
  const names = new Set(hosts?.map(({ name }) => name));
  const recent = (sessions.get() ?? [])
    .filter(({ node }) => !hosts || names.has(node ?? ""))
    .sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  const own = info?.runtimes.filter(({ installed, enabled }) => installed && enabled).map(({ runtime }) => runtime) ?? [];
  const projects = hosts?.flatMap(({ projects }) => projects ?? []) ?? [info?.directory];
  return {
    latest: recent[0],
    runtimes: hosts ? distinct(hosts.flatMap(({ runtimes }) => runtimes)) : own,
    folders: distinct([...recent.map(({ projectPath }) => projectPath), ...projects]),
  };
}

interface Props {
  /** On a hub, the machines that were online when the dialog opened, so that no choice changes under the user. */
  online?: Machine[];
  machine?: string;
  onClose: () => void;
}

function NewSession({ online, machine, onClose }: Props) {
  const offerOn = (node: string) => ({ node, ...offerOf(online?.filter(({ name }) => node === "" || name === node)) });
  const [offer, setOffer] = useState(() => offerOn(machine ?? offerOf(online).latest?.node ?? online?.[0]?.name ?? ""));
  const [agent, setAgent] = useState<string>();
  const [typed, setTyped] = useState<string>();
  const { node, runtimes, folders, latest } = offer;
  const runtime = [agent, latest?.runtime].find((id) => id && runtimes.includes(id)) ?? runtimes[0] ?? "";
  const folder = typed ?? folders[0] ?? "";
  const projects = online?.find(({ name }) => name === node)?.projects;
  const create = async (field: (name: string) => string) => {
    const wish = { runtime, projectPath: folder.trim(), worktree: field("worktree") !== "", labels: node ? { node } : undefined };
    open(await server.POST("/v1/sessions", { body: wish }));
  };
  return (
    <FormModal title="New session" action="Create" run={create} onClose={onClose}>
      {online && (
        <label>
          Machine
          <select value={node} onChange={({ target }) => setOffer(offerOn(target.value))}>
            <option value="">Any that has the agent and the folder</option>
            {online.map(({ name, running, capacity }) => (
              <option key={name} value={name}>
                {name} ({running} of {capacity} running)
              </option>
            ))}
          </select>
        </label>
      )}
      <label>
        Agent
        <select value={runtime} onChange={({ target }) => setAgent(target.value)}>
          {runtimes.map((id) => (
            <option key={id} value={id}>
              {nameOf(id)}
            </option>
          ))}
        </select>
      </label>
      <label>
        {online ? "Folder" : "Folder on the server"}
        <input
          required
          list="folders"
          value={folder}
          autoCapitalize="off"
          spellCheck={false}
          onChange={({ target }) => setTyped(target.value)}
        />
        {projects && <small className="clamp">In or below {projects.join(", ")}</small>}
      </label>
      <datalist id="folders">
        {folders.map((path) => (
          <option key={path} value={path} />
        ))}
      </datalist>
      <label className="check">
        <input type="checkbox" name="worktree" />
        <span>
          Work in a git worktree <small>Its own checkout and branch, so that sessions keep out of each other’s way</small>
        </span>
      </label>
    </FormModal>
  );
}

export function offerNewSession(machine?: string) {
  const online = about.get()?.hub ? machines.get().filter(({ online }) => online) : undefined;
  showDialog((close) =>
    online?.length === 0 ? (
      <Modal title="New session" onClose={close}>
        <div className="empty">
          <NoMachine />
        </div>
      </Modal>
    ) : (
      <NewSession online={online} machine={machine} onClose={close} />
    ),
  );
}
