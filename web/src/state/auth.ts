import { body, needsToken, refused, server } from "../api/http";
import { pruneCache } from "./cache";

/** Trades the token for a cookie. The page never stores the token itself. */
export async function signIn(token: string) {
  // A header holds bytes, and the server compares them with the token's UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token.trim()));
  await server.POST("/auth/session", { headers: { Authorization: `Bearer ${bytes}` } }).catch((error: unknown) => {
    throw refused(error, 401) ? new Error("That token is not right.") : error;
  });
  const { authenticated, scopes } = await body(server.GET("/auth/session"));
  if (scopes && !scopes.includes("read") && !scopes.includes("admin")) {
    await server.DELETE("/auth/session");
    throw new Error("The chat needs a token with the read scope.");
  }
  if (!authenticated) {
    throw new Error("The browser did not keep the sign-in cookie. Allow cookies, or open the chat in a tab of its own.");
  }
  needsToken.set(false);
}

export async function signOut() {
  await server.DELETE("/auth/session");
  await pruneCache(() => false);
  location.reload();
}

/** Signs in with a link's #token=…, which then leaves the address bar and the history. */
export async function signInFromLink() {
  const token = /^#token=(.*)/.exec(location.hash)?.[1];
  if (token === undefined) return;
  history.replaceState(null, "", location.href.split("#")[0]);
  await signIn(decodeURIComponent(token));
}
