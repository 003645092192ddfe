// The plugin's TUI half. OpenCode 1 calls `tui`, and OpenCode 2 `setup`.
import { drawInOpenCode1 } from "../fronts/opencode/tui1.ts";
import { drawInOpenCode2 } from "../fronts/opencode/tui2.ts";

export default { id: "coppice", tui: drawInOpenCode1, setup: drawInOpenCode2 };
