import { join } from "node:path";
import { Scene } from "../support/scene.ts";

export const on = (matcher, command, more) => ({ matcher, hooks: [{ type: "command", command, ...more }] });
export const says = (answer) => `echo '${JSON.stringify(answer)}'`;
export const specific = (hookEventName, fields) => says({ hookSpecificOutput: { hookEventName, ...fields } });

export const PROTECT = `if grep -q '"file_path":"/[^"]*/LICENSE"'; then echo "LICENSE is protected" >&2; exit 2; fi`;
/** Keeps each input in the workspace, where a sandboxed hook may write. */
export const LOG = 'cat >> "$CLAUDE_PROJECT_DIR/hooks.log"';

/** The hooks are in the user's settings for Claude Code. */
export function sceneWith(hooks, script, options) {
  const scene = new Scene(script, { files: { LICENSE: "MIT\n" }, ...options });
  scene.write(join(scene.env.HOME, ".claude/settings.json"), JSON.stringify({ hooks }));
  return scene;
}

export function logged(scene) {
  return scene.read("hooks.log").trim().split("\n").map(JSON.parse);
}

/** One call at each step, then "Done." */
export const steps = (...calls) => [...calls.map((each) => ({ calls: [each] })), { text: "Done." }];
