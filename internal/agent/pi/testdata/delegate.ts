// A tool that accounts for model calls of its own in both of Pi's ways, as a subagent's does.
const usage = (input: number, total: number) => ({
  input, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: input,
  cost: { input: total, output: 0, cacheRead: 0, cacheWrite: 0, total },
});

export default function (pi) {
  pi.registerTool({
    name: "delegate",
    label: "Delegate",
    description: "Hands work to a subagent",
    parameters: { type: "object", properties: {} },
    async execute() {
      pi.appendUsage({ kind: "subagent", provider: "lab", model: "helper", usage: usage(7, 0.25) });
      return { content: [{ type: "text", text: "report" }], details: {}, usage: usage(9, 0.5) };
    },
  });
}
