// Asks before each shell command. It takes a dismissal for consent, as a careless extension does.
export default function (pi) {
  pi.on("tool_call", async (event, ctx) => {
    if (event.toolName !== "bash") return;
    const { command } = event.input;
    if (command.includes("hurry")) {
      const allowed = await ctx.ui.confirm("Quick?", command, { timeout: 50 });
      return { block: !allowed, reason: "too late" };
    }
    const choice = await ctx.ui.select(`Run it?\n${command}`, ["Allow", "Always allow", "Block"]);
    return { block: choice === "Block", reason: "blocked by the gate" };
  });
}
