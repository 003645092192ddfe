import { join } from "node:path";
import { Client } from "../../client/client.ts";

/** The plugin always runs from source, and starts the daemon of its own package. */
export function connect(folder?: string): Client {
  return new Client({ folder, root: join(import.meta.dirname, "../../..") });
}
