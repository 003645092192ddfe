// Many children in a large repository: each gets a worktree, changes one file, and is merged.
import { call, parts, Scene } from "../test/support/scene.ts";
import { rounded } from "./figures.ts";

const pathOf = (index) => `src/${index % 50}/${Math.floor(index / 5000)}/file-${index}.ts`;

/** Commits `count` more files to the scene's project. They are packed as after a clone, so no `git gc` runs meanwhile. */
export function addFiles(scene, count, lines) {
  const files = Array.from({ length: count }, (_, index) => {
    const text = `export const n = ${index};\n`.repeat(lines);
    return `M 644 inline ${pathOf(index)}\ndata ${text.length}\n${text}`;
  });
  const commit = "commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 4\nGrow\nfrom main^0\n";
  const stdin = Buffer.from(commit + files.join(""));
  const { success, stderr } = Bun.spawnSync(["git", "fast-import"], { cwd: scene.project, env: scene.env, stdin });
  if (!success) throw new Error(`git fast-import: ${stderr}`);
  scene.git("reset", "--hard", "--quiet");
}

export async function benchWorktrees(size = {}) {
  return { "one queue": await measure({ ...size, together: true }), "a call each": await measure(size) };
}

async function measure({ children = 32, files = 5000, together = false }) {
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
    settings: { limits: { children } },
  });
  addFiles(scene, files, 300);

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

/** One thing at a time in 50,000 files. A spawn lasts until the child's first request, a call until its caller's next. */
export async function benchLargeRepository({ files = 50_000, rounds = 7 } = {}) {
  const times = { spawn: [], merge: [], command: [] };
  let pending = { kind: "", at: 0 };
  const begin = (kind, name, input) => {
    pending = { kind, at: performance.now() };
    return { calls: [call(name, input)] };
  };
  const end = (...kinds) => {
    if (!kinds.includes(pending.kind)) return;
    times[pending.kind].push(performance.now() - pending.at);
    pending.kind = "";
  };
  const root = ({ prompts }) => {
    end("merge", "command");
    const round = times.command.length;
    const hasOutcome = prompts.join().split("<coppice:outcome").length - 1 > round;
    if (round === rounds) return { text: "ok" };
    if (times.merge.length > round) return begin("command", "bash", { command: "echo more >> notes.txt" });
    if (hasOutcome) return begin("merge", "agent_merge", { target: `w${round}` });
    if (pending.kind === "spawn" || times.spawn.length > round) return { text: "waiting" };
    return begin("spawn", "agent", { task: `WORK ${round}`, name: `w${round}` });
  };
  const change = ({ prompts }) => {
    end("spawn");
    return { calls: [call("write", { path: pathOf(/WORK (\d+)/.exec(prompts[0])[1]), content: "changed\n" })] };
  };
  await using scene = new Scene(parts({ ROOT: root, WORK: [change, { text: "done" }] }));
  addFiles(scene, files, 20);
  await scene.coppice("run", "--auto", "ROOT");
  const row = ([first, ...rest]) => ({
    "first, ms": Math.round(first),
    "further, median ms": Math.round(rest.sort((a, b) => a - b)[rest.length >> 1]),
  });
  return { spawn: row(times.spawn), "one-file merge": row(times.merge), "a root's command": row(times.command) };
}

if (import.meta.main) for (const bench of [benchWorktrees, benchLargeRepository]) console.table(await bench());
