// Reading a worker's changes, and merging them.
import type { FilePatch, PatchLine } from "../../base/patch.ts";
import type { AgentView, AnswerOf } from "../../client/api.ts";
import {
  describeCount,
  describeNothing,
  filesOf,
  labelsOf,
  mergeShown,
  noticesOf,
  type Review,
} from "../view/changes.ts";
import { actionsOf, nameOf } from "../view/labels.ts";
import type { Colour, Screen } from "./screen.ts";
import type { Ui } from "./ui.ts";
import { frame, scroller, text } from "./widgets.ts";

const STYLES: Record<PatchLine["kind"], { mark: string; colour: Colour }> = {
  added: { mark: "+", colour: "good" },
  removed: { mark: "-", colour: "bad" },
  kept: { mark: " ", colour: "plain" },
  note: { mark: "", colour: "muted" },
};

export async function showDiff(ui: Ui, agent: AgentView): Promise<void> {
  const { calls, screen } = ui;
  const changes = await calls.call("diff", { target: agent.id });
  const notices = noticesOf(changes);
  if (changes.files.length === 0) return screen.toast([describeNothing(changes), ...notices].join(" "), "info");
  const title = `${nameOf(agent)} · ${describeCount(changes)}`;
  const canMerge = actionsOf(agent).includes("merge");
  const merges = await screen.page<boolean>((finish) => {
    screen.bind({ escape: () => finish(), ...(canMerge && { m: () => finish(true) }) });
    const warnings = notices.map((notice) => text(screen, "attention", notice));
    const body = scroller(
      screen,
      { start: "top" },
      ...warnings,
      ...filesOf(changes).flatMap((file) => drawFile(screen, file)),
    );
    return frame(
      screen,
      () => title,
      () => ["↑↓ scroll", canMerge && "m merge", "esc back"],
      body,
    );
  });
  if (merges) await merge(ui, agent, changes);
}

/** Lines of one kind share an element, since each element has a buffer of its own. */
function drawFile(screen: Screen, file: FilePatch): object[] {
  const runs: { kind: PatchLine["kind"]; texts: string[] }[] = [];
  for (const line of file.lines) {
    if (runs.at(-1)?.kind !== line.kind) runs.push({ kind: line.kind, texts: [] });
    runs.at(-1)?.texts.push(STYLES[line.kind].mark + (line.revealed ?? line.text));
  }
  const drawn = runs.map(({ kind, texts }) => text(screen, STYLES[kind].colour, texts.join("\n")));
  return [text(screen, "busy", [file.path, ...labelsOf(file)].join(" · ")), ...drawn, text(screen, "plain", " ")];
}

export async function merge({ calls, screen }: Ui, { id: target }: AgentView, shown?: Review): Promise<void> {
  const tell = ({ status, message }: AnswerOf<"merge">) =>
    screen.toast(message, status === "merged" ? "info" : "warning");
  const review = shown ?? (await calls.call("review", { target }));
  const merged = await mergeShown(calls, review);
  tell(merged);
  if (!merged.canHandBack) return;
  const handsBack = await screen.select("The merge conflicts", [
    { title: "Leave it", description: "its work stays unmerged", value: false },
    { title: "Hand it back", description: "the worker resolves the conflict", value: true },
  ]);
  if (handsBack) tell(await mergeShown(calls, review, "handBack"));
}
