import { oneLine, printable } from "../../base/text.ts";
import type { RequestView } from "../../client/api.ts";
import { askerOf, describeAnswers, linesOf, parseAnswer } from "../view/requests.ts";
import type { Ui } from "./ui.ts";
import { frame, scroller, text } from "./widgets.ts";

/** More would push the prompt out of the dialog, so it is shown in one of its own first. */
const DETAIL_LINES_MAX = 8;
const DETAIL_CHARS_MAX = 400;

export async function answerRequest({ calls, screen }: Ui, request: RequestView): Promise<void> {
  const { ask } = request;
  const title = `${oneLine(askerOf(request))} asks`;
  const whole = printable(linesOf(ask).join("\n"));
  const fits = whole.length <= DETAIL_CHARS_MAX && whole.split("\n").length <= DETAIL_LINES_MAX;
  const drawWhole = () => {
    const layout = { start: "top", height: Math.floor(screen.size().height / 2) } as const;
    return frame(
      screen,
      () => title,
      () => ["↑↓ scroll", "esc to answer"],
      scroller(screen, layout, text(screen, "plain", whole)),
    );
  };
  if (!fits) await screen.dialog(drawWhole);
  const placeholder = ask.kind === "permission" ? describeAnswers(ask) : "Your answer";
  while (true) {
    const typed = await screen.prompt({ title, description: fits ? whole : oneLine(whole, 200), placeholder });
    if (typed === undefined) return;
    const answer = parseAnswer(ask, typed);
    if (answer) return void (await calls.call("answer", { request: request.id, answer }));
  }
}
