// Tells someone who is looking elsewhere: the tab's title and icon, and notifications.
import type { Session } from "agentapi-client";
import { saved } from "../lib/saved";
import { about, addressOf, chosenID, sessions, titleOf, unreachable, works } from "./sessions";

export const notifying = saved("notifications", false);

export async function toggleNotifications() {
  if (notifying.get()) return notifying.set(false);
  if (!isSecureContext || !("Notification" in window))
    throw new Error("Browsers offer notifications only over HTTPS or on localhost.");
  if ((await Notification.requestPermission()) !== "granted") throw new Error("The browser blocks notifications from this site.");
  await navigator.serviceWorker.register("sw.js");
  notifying.set(true);
}

async function notify(session: Session, title: string) {
  if (!notifying.get()) return;
  const worker = await navigator.serviceWorker.getRegistration("./");
  const url = about.get()?.hosting ? addressOf(session.id) : location.href;
  // The tag keeps several tabs from each showing one.
  await worker?.showNotification(title, { body: titleOf(session), tag: session.id, icon: "icon-192.png", data: { url } });
}

const dots = { attention: "#f59e0b", working: "#3b82f6", done: "#22c55e", failed: "#ef4444" };

function showIcon(state?: keyof typeof dots) {
  const link = document.querySelector<HTMLLinkElement>("link[rel=icon]")!;
  const dotted = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="7" fill="#26282c"/><path d="m6 12 6 6-6 6" fill="none" stroke="#fff" stroke-width="3" stroke-linecap="round"/><circle cx="22" cy="10" r="9" fill="${state && dots[state]}"/></svg>`;
  const href = state ? `data:image/svg+xml,${encodeURIComponent(dotted)}` : "icon.svg";
  if (link.getAttribute("href") !== href) link.href = href;
}

const needs = (session: Session) => session.attention && `${session.attention} ${session.permissions?.[0]?.permissionId}`;

export function startAlerts(concerns: (session: Session) => boolean) {
  let before = new Map<string, Session>();
  let ended: "done" | "failed" | undefined;
  const update = () => {
    const all = (sessions.get() ?? []).filter(concerns);
    for (const session of document.hidden ? all : []) {
      const old = before.get(session.id);
      if (!old) continue;
      if (session.attention && needs(session) !== needs(old)) void notify(session, "The agent needs you");
      if (!session.attention && session.outcome && (session.taskKey !== old.taskKey || !old.outcome)) {
        ended = session.outcome === "completed" ? "done" : "failed";
        void notify(session, ended === "done" ? "The task is done" : "The task did not finish");
      }
    }
    before = new Map(all.map((session) => [session.id, session]));
    if (!document.hidden) ended = undefined;

    const waiting = all.filter((session) => session.attention).length;
    const shown = before.get(chosenID.get() ?? "") ?? all[0];
    const state = shown?.attention ? "Needs you" : waiting ? `(${waiting})` : shown && works(shown) && "Working";
    document.title = [shown && unreachable.get() ? "Reconnecting" : state, shown && titleOf(shown), "agentapi"]
      .filter(Boolean)
      .join(" · ");
    showIcon(waiting ? "attention" : all.some(works) ? "working" : ended);
    if ("setAppBadge" in navigator) navigator.setAppBadge(waiting).catch(() => {}); // only an installed app has a badge
  };
  sessions.subscribe(update);
  chosenID.subscribe(update);
  unreachable.subscribe(update);
  document.addEventListener("visibilitychange", update);
}
