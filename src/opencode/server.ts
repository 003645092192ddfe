// The plugin's server half. OpenCode 1 calls `server`, and OpenCode 2 `setup`. Both run it on their own, older Bun.
import { serveOpenCode1 } from "../fronts/opencode/server1.ts";
import { serveOpenCode2 } from "../fronts/opencode/server2.ts";

export default { id: "coppice", server: serveOpenCode1, setup: serveOpenCode2 };
