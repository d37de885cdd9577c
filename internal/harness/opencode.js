// A plugin through which furrow sees the sub-agents, of which opencode prints nothing, and which
// holds back the call that would pass the budget.
const tell = (event) => process.stderr.write(JSON.stringify(event) + "\n");
const maxCost = Number(process.env.FURROW_MAX_COST);

export default async () => {
  delete process.env[process.env.FURROW_UNSET]; // it was for opencode's start, not for the agent's commands
  const subAgents = new Set();
  // A call is priced only once its tools have ended, and a sub-agent is a tool. Until then it is
  // taken to cost what the latest call did.
  const unpriced = new Set();
  let spent = 0;
  let latest = 0;
  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) {
        subAgents.add(properties.info.id);
      }
      if (type !== "message.part.updated") {
        return;
      }
      const { part } = properties;
      if (part.type === "step-start") {
        unpriced.add(part.sessionID);
      } else if (part.type === "step-finish") {
        unpriced.delete(part.sessionID);
        latest = part.cost;
        spent += latest;
      }
      if (subAgents.has(part.sessionID) && (part.type.startsWith("step-") || ["completed", "error"].includes(part.state?.status))) {
        tell({ type: "sub_agent", part });
      }
    },
    "chat.params": async ({ sessionID }) => {
      unpriced.delete(sessionID);
      if (maxCost > 0 && spent + latest * unpriced.size >= maxCost) {
        tell({ type: "spent" });
        await new Promise(() => {}); // furrow ends the process
      }
      tell({ type: "calling" });
    },
  };
};
