// The package as TestClient has installed it.
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

export const project = process.env.CLIENT_PROJECT;
if (!project) throw new Error("Run these tests in the lab: go test ./web -run TestClient");

export const entry = pathToFileURL(createRequire(join(project, "package.json")).resolve("agentapi-client"));
