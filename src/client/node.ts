// The client for Node. bin/client.js compiles this, since Node cannot load TypeScript from a package.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";
import { Client as BunClient } from "./client.ts";
import type { Runtime } from "./runtime.ts";

export { Refusal } from "../base/refusal.ts";

const nodeRuntime: Runtime = {
  async connect(path, accept) {
    const socket = createConnection(path);
    await once(socket, "connect");
    const { onText, onClose } = accept({
      write: (text) => new Promise((sent) => socket.write(text, () => sent())),
      end: () => socket.destroy(),
    });
    socket
      .setEncoding("utf8")
      .on("data", onText)
      .on("close", onClose)
      .on("error", () => socket.destroy());
  },
  detach(program, args, env) {
    const child = spawn(program, args, { cwd: "/", env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    child.on("error", (error) => child.stdout.destroy(error)).unref();
    return child.stdout;
  },
};

export class Client extends BunClient {
  protected override readonly runtime = nodeRuntime;
}
