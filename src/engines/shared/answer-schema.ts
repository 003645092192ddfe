// Holding a root's answer to the JSON Schema that the user gave with their prompt.
import { hasCode, messageOf } from "../../base/refusal.ts";
import type { Engine, Run } from "../../core/supervisor/engine.ts";
import { deliver } from "../../core/tree/mail.ts";
import { type RunEnding, wouldSettle } from "../../core/tree/runs.ts";

const SENT_BACK_MAX = 2;

type Schema = Record<string, unknown>;

/** How the value misses the schema; empty if it does not. */
export type Validate = (check: { schema: Schema; value: unknown }, signal: AbortSignal) => Promise<string[]>;

/** Models often give JSON as text, fenced or not. Other text is left as it is, for the schema to refuse. */
export function jsonIn(text: string): unknown {
  const fenced = text.split(/^```(?:json)?\s*$/m).at(-2);
  try {
    return JSON.parse(fenced ?? text);
  } catch {
    return text;
  }
}

export function withAnswerSchema(engine: Engine, validate: Validate): Engine {
  return {
    close: () => engine.close?.() ?? Promise.resolve(),
    run: async (run) => checkAnswer(run, await engine.run(run), validate),
  };
}

/** An answer that misses is sent back by mail, which keeps the run's end from settling anything. */
async function checkAnswer(run: Run, ending: RunEnding, validate: Validate): Promise<RunEnding> {
  const { id, rootId } = run.agent();
  const wanted = id === rootId && run.read.trees.get(id).wantedAnswer;
  if (!wanted || ending.status !== "completed" || !wouldSettle(run.read, id)) return ending;
  const { schema, misses } = wanted;
  const given = jsonIn(ending.text ?? "");
  const value = schema.type === "string" && typeof given !== "string" ? ending.text : given;
  let problems: string[];
  try {
    problems = await validate({ schema, value }, run.signal);
  } catch (error) {
    if (!hasCode(error, "script_failed")) throw error;
    return { ...ending, status: "failed", cause: `The schema cannot be used: ${messageOf(error)}` };
  }
  if (problems.length === 0) return { ...ending, text: JSON.stringify(value) };
  const cause = `The answer does not match the schema.\n${problems.join("\n")}`;
  if (misses >= SENT_BACK_MAX) return { ...ending, status: "failed", cause };
  await run.transact((tx, root) => {
    tx.trees.update(id, { wantedAnswer: { schema, misses: misses + 1 } });
    deliver(tx, root, {
      kind: "notice",
      text: `${cause}\nAnswer again, with only JSON that matches ${JSON.stringify(schema)}`,
    });
  });
  return ending;
}
