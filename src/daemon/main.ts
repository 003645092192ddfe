// The daemon's process. Clients start it through the launcher, which makes its home and its log, and
// read one line from it: the `Greeting`.
import type { Env } from "../base/env.ts";

// Bun collects all garbage once its entry has run. That is quick while nothing is loaded.
setImmediate(async () => {
  const { serve } = await import("./serve.ts");
  process.exit(await serve(process.env as Env));
});
