// The UI, for which the daemon refuses one call: the nth of the operation that its arguments name.
import { Refusal } from "../../src/base/refusal.ts";
import { Client } from "../../src/client/client.ts";
import { runTui } from "../../src/fronts/tui/main.ts";

const [refused, nth, target] = process.argv.slice(2);
const calls = new Client();
const agent = target && (await calls.call("agent", { target })).agent;
const call = calls.call.bind(calls);
let count = 0;
calls.call = async (name, ...rest) => {
  if (name === refused && ++count === Number(nth)) throw new Refusal("disk_full", "Refused on purpose.");
  return call(name, ...rest);
};

await runTui({ calls, folder: calls.folder, home: calls.home, agent, next: {} }, console.log);
