// An extension through which furrow learns what pi's events leave out, and speaks in mid-step.
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";

const tell = (event) => process.stderr.write(JSON.stringify(event) + "\n");
const hook = join(dirname(process.env.FURROW_PROMPT_FILE), "mail", "hook.sh");
const maxCost = Number(process.env.FURROW_MAX_COST);

export default (pi) => {
  // Once the budget is spent furrow ends the process, and no further call may get out meanwhile.
  let spent = 0;
  pi.on("message_end", ({ message }) => void (spent += message.usage?.cost?.total ?? 0));
  pi.on("context", async () => {
    if (maxCost > 0 && spent >= maxCost) {
      await new Promise((resolve) => setTimeout(resolve, 60_000));
    }
  });

  pi.on("agent_start", (_, ctx) => void tell({ type: "window", tokens: ctx.model?.contextWindow }));

  pi.on("tool_result", ({ content }) => {
    const output = execFileSync("/bin/sh", [hook, "tool_result"], { input: "", encoding: "utf8" });
    if (output) {
      return { content: [...content, { type: "text", text: JSON.parse(output).hookSpecificOutput.additionalContext }] };
    }
  });

  // Providers' client libraries obey Retry-After in silence, for hours if it says so.
  const plainFetch = globalThis.fetch;
  globalThis.fetch = async (...request) => {
    const response = await plainFetch(...request);
    if (response.status === 429) {
      const seconds = Number(response.headers.get("retry-after"));
      tell({ type: "refused", seconds, body: await response.clone().text().catch(() => "") });
    }
    return response;
  };
};
