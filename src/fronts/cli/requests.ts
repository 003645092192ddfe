import { printable } from "../../base/text.ts";
import type { Answer, RequestView } from "../../client/api.ts";
import { askerOf, describeAnswers, linesOf, parseAnswer } from "../view/requests.ts";
import { askLine } from "./input.ts";
import { indent, note, type Paint, paintFor, STDERR } from "./output.ts";

export function describeRequest(request: RequestView, paint: Paint): string {
  const { ask, id } = request;
  const heading = `${paint("attention", "?")} ${paint("bold", askerOf(request))} ${paint("dim", `(request ${id})`)}`;
  return `${heading}\n${indent(printable(linesOf(ask).join("\n")))}`;
}

/** Puts a request to the person at the terminal. Resolves with undefined if `signal` aborts or input ends. */
export async function askPerson(request: RequestView, signal?: AbortSignal): Promise<Answer | undefined> {
  note(`\x07${describeRequest(request, paintFor(STDERR))}`);
  const prompt = request.ask.kind === "permission" ? `  Allow? ${describeAnswers(request.ask)}: ` : "  Answer: ";
  while (true) {
    const line = await askLine(prompt, { signal });
    const answer = line === undefined ? undefined : parseAnswer(request.ask, line);
    if (answer || line === undefined) return answer;
  }
}
