// A program of its own, which lives in an agent's private loopback. It prints its pid, then reads lists of the relays
// that it should have, one a line, and answers each with a line. It ends with its input.
import { createInterface } from "node:readline";
import { type Address, openRelay, type Relay } from "./relay.ts";

export type Route = [from: Address, to: Address];

async function main(): Promise<void> {
  const relays = new Map<string, Relay>();
  console.log(process.pid);
  for await (const line of createInterface({ input: process.stdin })) {
    const wanted = new Map((JSON.parse(line) as Route[]).map((route) => [JSON.stringify(route), route]));
    for (const [key, relay] of relays) {
      if (wanted.has(key)) continue;
      relay.close();
      relays.delete(key);
    }
    for (const [key, [from, to]] of wanted) {
      if (relays.has(key)) continue;
      // If a command of the agent's has the port, that is what the others should reach.
      const relay = await openRelay(from, () => to).catch(() => undefined);
      if (relay) relays.set(key, relay);
    }
    console.log();
  }
  process.exit();
}

if (import.meta.main) await main();
