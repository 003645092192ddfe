import { messageOf } from "../../base/refusal.ts";
import type { Calls } from "../../client/api.ts";
import type { Screen } from "./screen.ts";
import type { Workers } from "./workers.ts";

/** What every dialog and page is given. */
export interface Ui {
  calls: Calls;
  screen: Screen;
  workers: Workers;
  /** The list is on screen, or something that leads back to it is. */
  isListOpen: boolean;
}

/** What a person chose in a dialog or on a page, to be done once that has left the screen. */
export type Step = () => Promise<unknown>;

/** Takes each step that is chosen and comes back for the next, until none is. */
export async function repeat(ui: Ui, choose: () => Promise<Step | undefined>): Promise<void> {
  for (let step = await choose(); step; step = await choose()) await attempt(ui, step);
}

export async function attempt({ screen }: Ui, step: Step): Promise<void> {
  await step().catch((error) => screen.toast(messageOf(error), "error"));
}
