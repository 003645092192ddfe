import { join } from "node:path";
import { TASKS } from "../../eval/tasks.ts";
import { call, ROOT } from "../support/scene.ts";

/** Runs the eval as the scene's user. */
export async function evaluate(scene, ...args) {
  const argv = [join(ROOT, "bin/bun"), join(ROOT, "eval/main.ts"), ...args];
  const child = Bun.spawn(argv, { cwd: scene.project, env: scene.env, stderr: "pipe" });
  scene.processes.push(child);
  const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  const top = /kept in (.+)/.exec(stderr)?.[1];
  return { code, stdout, stderr, top, scores: code === 0 && (await Bun.file(join(top, "scores.json")).json()) };
}

export const USAGE = { input: 100, output: 10 };

/** A model that knows the solutions, for tasks that only add files. Where it must delegate, each child writes one. */
export function solve({ prompts, results, replies }) {
  const write = ([path, content]) => call("write", { path, content });
  const reply = (calls) => ({ usage: USAGE, ...(calls.length > 0 ? { calls } : { text: "Done." }) });
  const task = TASKS.find(({ prompt }) => prompts[0].includes(prompt));
  if (!task) return reply(replies === 0 ? [write(JSON.parse(/FILE (.*)/.exec(prompts[0])[1]))] : []);
  const files = Object.entries(task.solution);
  if (!task.children) return reply(replies === 0 ? files.map(write) : []);
  if (replies === 0)
    return reply(
      files.map((file, index) => call("agent", { name: `kid${index}`, task: `FILE ${JSON.stringify(file)}` })),
    );
  const outcomes = prompts.join().split("</coppice:outcome>").length - 1;
  const canMerge = outcomes === files.length && results.length === files.length;
  return reply(canMerge ? files.map((_, index) => call("agent_merge", { target: `kid${index}` })) : []);
}
