// Many children in a large repository: each gets a worktree, changes one file, and is merged.
import { call, parts, Scene } from "../test/support/scene.ts";
import { rounded } from "./figures.ts";

export async function benchWorktrees(size = {}) {
  return { "one queue": await measure({ ...size, together: true }), "a call each": await measure(size) };
}

async function measure({ children = 32, files = 5000, together = false }) {
  const pathOf = (index) => `src/${index % 50}/file-${index}.ts`;
  const each = (make) => Array.from({ length: children }, (_, index) => make(index));
  const at = {};
  const root = ({ replies, prompts, results }) => {
    if (replies === 0) return { calls: each((index) => call("agent", { task: `WORK ${index}`, name: `w${index}` })) };
    if (prompts.join().split("<coppice:outcome").length <= children || results.length > children) return { text: "ok" };
    at.merging = performance.now();
    if (together) return { calls: [call("agent_merge", { target: each((index) => `w${index}`) })] };
    return { calls: each((index) => call("agent_merge", { target: `w${index}` })) };
  };
  const change = ({ prompts }) => ({
    calls: [call("write", { path: pathOf(/WORK (\d+)/.exec(prompts[0])[1]), content: "changed\n" })],
  });
  await using scene = new Scene(parts({ ROOT: root, WORK: [change, { text: "done" }] }), {
    files: Object.fromEntries(
      Array.from({ length: files }, (_, index) => [pathOf(index), `export const n = ${index};\n`.repeat(300)]),
    ),
    settings: { limits: { children } },
  });

  const startedAt = performance.now();
  await scene.coppice("run", "--auto", "ROOT");
  const endedAt = performance.now();
  scene.git("fsck", "--strict");
  return {
    "s to start and finish": rounded((at.merging - startedAt) / 1000),
    "s to merge": rounded((endedAt - at.merging) / 1000),
    "files merged": scene.git("status", "--porcelain").split("\n").length,
  };
}

if (import.meta.main) console.table(await benchWorktrees());
