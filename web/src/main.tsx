import { createRoot } from "react-dom/client";
import { App } from "./app/App";
import { embedded } from "./app/mode";
import { startAlerts } from "./state/alerts";
import { signInFromLink } from "./state/auth";
import { chosenID, followSessions } from "./state/sessions";
import { attempt } from "./state/toasts";
import "./styles/index.css";

startAlerts((session) => !embedded || session.id === (chosenID.get() ?? session.id));
attempt(signInFromLink().finally(followSessions));
addEventListener("hashchange", () => attempt(signInFromLink()));

createRoot(document.getElementById("root")!).render(<App />);
