import { call, until } from "../support/scene.ts";

export const bash = (command, flags) => call("bash", { command, ...flags });

/** A part that makes these calls, one for each step, and then ends with all their results. */
export const doing = (...calls) => [
  ...calls.map((each) => ({ calls: [each].flat() })),
  ({ results }) => ({ text: results.join("\n") }),
];

/** What the agent whose first prompt holds `word` has been told by its tools. */
export const resultsOf = (scene, word) => scene.requestsOf(word).at(-1).results;

/** The queue of requests, once it has `count`. */
export function waiting(scene, count = 1) {
  return until(async () => {
    const requests = await scene.client.call("requests", {});
    return requests.length === count && requests;
  });
}
