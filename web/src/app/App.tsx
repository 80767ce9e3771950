import type { Session } from "agentapi-client";
import { useEffect, useState } from "react";
import { useNarrow } from "../lib/hooks";
import { needsToken } from "../lib/server";
import { useStore } from "../lib/store";
import { about, chosenID, sessions, stayOn, unreachable } from "../state/sessions";
import { DialogOutlet } from "../ui/ask";
import { Boundary } from "../ui/Boundary";
import { Modal } from "../ui/Modal";
import { embedded } from "./mode";
import { NoSession } from "./NoSession";
import { SessionView } from "./SessionView";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";
import { Toasts } from "./Toasts";

function useShown(all: Session[], hosting: boolean) {
  const chosen = useStore(chosenID);
  const session = all.find(({ id }) => id === chosen) ?? (hosting && chosen ? undefined : all[0]);
  const id = session?.id;
  useEffect(() => {
    if (hosting && id) stayOn(id);
  }, [hosting, id]);
  return session;
}

function Sessions({ all, hosting, hub }: { all: Session[]; hosting: boolean; hub?: boolean }) {
  const session = useShown(all, hosting);
  const narrow = useNarrow();
  const [toggled, setToggled] = useState<boolean>();
  const [drawer, setDrawer] = useState<{ over?: string }>();
  const listed = hosting && !embedded;
  const beside = listed && !narrow && (toggled ?? (hub || all.length > 1));
  const toggleSidebar = () => (narrow ? setDrawer({ over: session?.id }) : setToggled(!beside));
  const closeDrawer = () => setDrawer(undefined);
  if (drawer && drawer.over !== session?.id) closeDrawer(); // another session has opened
  return (
    <div className="app">
      {beside && <Sidebar sessions={all} current={session?.id} />}
      {narrow && drawer && (
        <Modal title="Sessions" shape="sheet left" onClose={closeDrawer}>
          <Sidebar sessions={all} current={drawer.over} onClose={closeDrawer} />
        </Modal>
      )}
      {session ? (
        <Boundary key={session.id}>
          <SessionView
            session={session}
            slot={hosting ? session.id : "default"}
            toggleSidebar={listed ? toggleSidebar : undefined}
          />
        </Boundary>
      ) : (
        <NoSession others={all.length > 0} showFleet={hub && listed && !beside ? toggleSidebar : undefined} />
      )}
    </div>
  );
}

export function App() {
  const all = useStore(sessions);
  const info = useStore(about);
  const locked = useStore(needsToken);
  const lost = useStore(unreachable);
  return (
    <Boundary>
      {locked && <SignIn />}
      {all && info ? (
        <Sessions all={all} hosting={info.hosting} hub={info.hub} />
      ) : (
        <main className="empty">
          <h1 className="muted">{lost && !locked ? "Waiting for the server…" : "agentapi"}</h1>
        </main>
      )}
      <DialogOutlet />
      <Toasts />
    </Boundary>
  );
}
