// The UI, with a panel that throws as soon as it is drawn.
import { Client } from "../../src/client/client.ts";
import { runTui } from "../../src/fronts/tui/main.ts";
import { AgentList } from "../../src/fronts/tui/panels/agent-list.ts";

AgentList.prototype.draw = () => {
  throw new Error("Broken on purpose");
};

const calls = new Client();
await runTui({ calls, folder: calls.folder, home: calls.home, next: {} }, console.log).catch((error) => {
  console.log(error.message);
  process.exit(1);
});
