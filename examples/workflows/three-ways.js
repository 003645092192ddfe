// coppice workflow run three-ways --args '{"task": "Fix the flaky upload test", "check": "npm test"}'
export const meta = {
  name: "three-ways",
  description: "Try a task three ways at once, and keep one that passes a check. args: {task, check, approaches?, models?}",
  phases: ["Try", "Keep"],
};

const {
  task,
  check,
  approaches = [
    "Make the smallest change that is correct.",
    "Find the root cause first, and mend it there even if the change is larger.",
    "Write a failing test first, then make it pass.",
  ],
  // One "provider/model" for each attempt. An attempt with none has the workflow's own.
  models = [],
} = args ?? {};
if (!task || !check) throw new Error('Give args like {"task": "Fix the parser", "check": "npm test"}.');
if (!Array.isArray(models) || models.length > approaches.length)
  throw new Error(`Give models as a list of at most ${approaches.length}, one for each of the approaches.`);

phase("Try");
const tries = await parallel(
  approaches.map((approach, index) => async () => {
    const key = `way-${index + 1}`;
    const model = models[index] ?? undefined;
    const summary = await agent(
      `${approach}\nThe task: ${task}\nDo not weaken the check. Say what you changed, and what risk is left.`,
      { key, label: model ? `${model}: ${approach}` : approach, model, isolation: "worktree", check },
    );
    return summary === null ? null : { key, approach, model, summary };
  }),
);
const passed = tries.filter(Boolean);
if (passed.length === 0) throw new Error(`No attempt passed \`${check}\`. Each is kept in its own worktree.`);

phase("Keep");
const choice =
  passed.length > 1 &&
  (await agent(
    `Choose the attempt that is most likely to be right and easiest to maintain.\nThe task: ${task}\n` +
      `All of these pass \`${check}\`:\n${JSON.stringify(passed, null, 2)}`,
    {
      label: "choose",
      agentType: "explore",
      schema: { type: "object", properties: { key: { enum: passed.map(({ key }) => key) } }, required: ["key"] },
    },
  ));

const isChosen = ({ key }) => Number(key === choice?.key);
for (const attempt of passed.toSorted((a, b) => isChosen(b) - isChosen(a))) {
  const { merged } = await merge(attempt.key);
  if (merged) return { kept: attempt, passed: passed.map(({ key }) => key) };
}
throw new Error("No attempt that passed could be merged. Each is kept in its own worktree.");
