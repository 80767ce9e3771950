import { defineConfig } from "vite";

const server = process.env.AGENTAPI_URL ?? "http://localhost:3284";

export default defineConfig(({ command }) => ({
  // The server points <base> at the chat's files, wherever a proxy has put them.
  base: command === "build" ? "./" : "/chat/",
  resolve: { tsconfigPaths: true },
  build: {
    outDir: "node_modules/.cache/chat",
    emptyOutDir: true,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 600,
    rolldownOptions: { checks: { moduleLevelDirective: false } }, // the libraries' "use client"
  },
  server: { proxy: { "^/(v1|s|auth)/": { target: server, ws: true } } },
}));
