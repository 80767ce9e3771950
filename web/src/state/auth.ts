import { Endpoint, refused } from "agentapi-client";
import { needsToken, root, server } from "../lib/server";
import { pruneCache } from "./cache";

/** Trades the token for a cookie. The page never stores the token itself. */
export async function signIn(token: string) {
  await new Endpoint(root, { token }).POST("/auth/session").catch((error: unknown) => {
    throw refused(error, 401) ? new Error("That token is not right.") : error;
  });
  const { authenticated, scopes } = await server.GET("/auth/session");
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
