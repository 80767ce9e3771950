import { existsSync } from "node:fs";

// Waits until the test makes the file.
async function until(file) {
  while (!existsSync(file)) await new Promise((resolve) => setTimeout(resolve, 10));
}

export default function (pi) {
  const command = (name, handler) => pi.registerCommand(name, { handler });
  command("ask", async (_, { ui }) => {
    const answers = [
      await ui.confirm("Sure?", "It cannot be undone."),
      await ui.select("Colour?", ["red", "cancel"]),
      await ui.input("Name?", "a hint"),
      await ui.editor("Text?", "a draft"),
    ];
    ui.notify(JSON.stringify(answers));
  });
  command("tell", async (_, { ui }) => {
    ui.setStatus("key", "busy");
    ui.setTitle("window");
    ui.notify("careful", "warning");
    ui.notify("\x1b[31moops\x1b[0m", "error");
    pi.sendMessage({ customType: "test", content: "hidden", display: false });
    pi.sendMessage({ customType: "test", content: "shown", display: true });
  });
  command("rename", async (name) => pi.setSessionName(name));
  command("throw", async () => {
    throw new Error("it broke");
  });
  command("say", async (script) => pi.sendUserMessage(script));
  command("later", async (script) => void until("later").then(() => pi.sendUserMessage(script)));
  command("fresh", async (_, ctx) => void (await ctx.newSession()));
  command("stop", async (_, ctx) => ctx.abort());
  command("squash", async (_, ctx) => void until("squash").then(() => ctx.compact()));

  pi.on("input", async ({ text }, { ui }) => {
    if (!text.startsWith("slowly")) return;
    ui.notify("reading");
    await until("read");
  });
  pi.on("session_before_compact", async (_, { ui }) => {
    await ui.confirm("Compact?", "");
  });
}
