import { addUsage, NO_USAGE } from "../src/base/message.ts";
import type { Tally } from "./harness.ts";

export interface Score extends Omit<Tally, "transcript"> {
  harness: string;
  task: string;
  result: "pass" | "fail" | "alone" | "timeout" | "error";
  seconds: number;
}

const HEADINGS = [
  "harness",
  "task",
  "result",
  "steps",
  "calls",
  "refused",
  "children",
  "input",
  "cached",
  "output",
  "cost",
  "seconds",
];

function line([harness = "", task = "", ...figures]: (string | number)[]): string {
  return `${harness}`.padEnd(10) + `${task}`.padEnd(19) + figures.map((each) => `${each}`.padStart(9)).join("");
}

export const HEADER = line(HEADINGS);

function lineOf(labels: string[], scores: Score[]): string {
  const sum = (key: "steps" | "calls" | "refused" | "children" | "seconds") =>
    Math.round(scores.reduce((total, score) => total + score[key], 0));
  const { input, cacheWrite, cacheRead, output, usd } = scores.map(({ usage }) => usage).reduce(addUsage, NO_USAGE);
  const counts = [sum("steps"), sum("calls"), sum("refused"), sum("children")];
  const cost = usd === null ? "unknown" : `$${usd.toFixed(4)}`;
  return line([...labels, ...counts, input + cacheWrite, cacheRead, output, cost, sum("seconds")]);
}

export function scoreLine(score: Score): string {
  return lineOf([score.harness, score.task, score.result], [score]);
}

export function totalLines(scores: Score[]): string[] {
  return [...Map.groupBy(scores, ({ harness }) => harness)].map(([harness, own]) => {
    const passes = own.filter(({ result }) => result === "pass").length;
    return lineOf([harness, "total", `${passes}/${own.length}`], own);
  });
}
