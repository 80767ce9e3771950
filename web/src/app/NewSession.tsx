import { server } from "../lib/server";
import { about, nameOf, open, sessions } from "../state/sessions";
import { ask } from "../ui/ask";

export function offerNewSession() {
  const info = about.get();
  const runtimes = info?.runtimes.filter(({ installed, enabled }) => installed && enabled) ?? [];
  const recent = (sessions.get() ?? []).toSorted((a, b) => b.createdAt.localeCompare(a.createdAt));
  const folders = [...new Set([...recent.map(({ projectPath }) => projectPath), info?.directory])];
  ask({
    title: "New session",
    action: "Create",
    children: (
      <>
        <label>
          Agent
          <select name="runtime" defaultValue={recent[0]?.runtime}>
            {runtimes.map(({ runtime }) => (
              <option key={runtime} value={runtime}>
                {nameOf(runtime)}
              </option>
            ))}
          </select>
        </label>
        <label>
          Folder on the server
          <input name="folder" required list="folders" defaultValue={folders[0]} autoCapitalize="off" spellCheck={false} />
        </label>
        <datalist id="folders">
          {folders.map((folder) => (
            <option key={folder} value={folder} />
          ))}
        </datalist>
        <label className="check">
          <input type="checkbox" name="worktree" />
          <span>
            Work in a git worktree <small>Its own checkout and branch, so that sessions keep out of each other’s way</small>
          </span>
        </label>
      </>
    ),
    run: async (field) => {
      const wish = { runtime: field("runtime"), projectPath: field("folder").trim(), worktree: field("worktree") !== "" };
      open(await server.POST("/v1/sessions", { body: wish }));
    },
  });
}
