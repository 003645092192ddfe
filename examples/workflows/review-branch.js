// coppice workflow run review-branch --args '{"base": "main"}'
export const meta = {
  name: "review-branch",
  description: "Review a branch from several angles, and verify each finding. args: {base?, angles?}",
  phases: ["Review", "Verify"],
};

const {
  base,
  angles = [
    "correctness: wrong results, missed edge cases, races and broken callers",
    "security: untrusted input, secrets, and missing checks of authority",
    "failure: errors that are swallowed, resources that leak, and work left half done",
    "tests: behaviour that has changed with no test that would notice",
  ],
} = args ?? {};

const change = `what has changed since this branch left ${base ?? "the default branch"}, uncommitted work included`;

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const SEVERITIES = ["high", "medium", "low"];
const FINDINGS = object({
  findings: {
    type: "array",
    items: object({
      file: { type: "string" },
      line: { type: "integer" },
      severity: { enum: SEVERITIES },
      problem: { type: "string" },
    }),
  },
});
const JUDGEMENT = object({ real: { type: "boolean" }, evidence: { type: "string" } });

phase("Review");
const reviews = await parallel(
  angles.map(
    (angle) => () =>
      agent(
        `Review for ${angle}.\nUse git to see ${change}, and read the code around it. List only defects that the ` +
          "change brings in, each with the input or sequence that shows it. An empty list is a good answer.",
        { label: angle.split(":")[0], agentType: "explore", schema: FINDINGS },
      ),
  ),
);

// Reviewers often meet at one line. One verifier then weighs all that was said about it.
const found = reviews.flatMap((review) => review?.findings ?? []);
found.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
const places = [...Map.groupBy(found, ({ file, line }) => `${file}:${line}`)];
log(`${places.length} to verify`);

phase("Verify");
const judged = await parallel(
  places.map(([place, findings]) => async () => {
    const problems = findings.map(({ problem }) => problem);
    const judgement = await agent(
      `Verify a finding at ${place}.\nReviewers of ${change} claim:\n- ${problems.join("\n- ")}\n` +
        "Try to disprove it, by running code if you can. It is real only if you can show it going wrong.",
      { label: place, agentType: "review", schema: JUDGEMENT },
    );
    return { place, severity: findings[0].severity, problems, ...judgement };
  }),
);

const withVerdict = (real) => judged.filter((each) => each?.real === real).map(({ real: _, ...finding }) => finding);

return {
  confirmed: withVerdict(true),
  disproved: withVerdict(false),
  unverified: withVerdict(undefined),
  unreviewed: angles.filter((_, index) => reviews[index] === null),
};
