// What a person can choose for a session: its mode, its model and its effort.
import type { SessionConfigOption, SessionMode, SessionModeState } from "@agentclientprotocol/sdk";
import { EFFORTS, type Effort } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";

export interface Choices {
  planning: boolean;
  auto: boolean;
  /** Undefined while none is set up. */
  model?: string;
  effort?: Effort;
}

const MODES = [
  { id: "default", name: "Default", description: "Ask where a rule says to ask" },
  { id: "plan", name: "Plan", description: "Study and propose; nothing can be edited" },
  { id: "auto", name: "Auto", description: "Approve where a rule says to ask; denies hold" },
] satisfies SessionMode[];

export function modesOf({ planning, auto }: Choices): SessionModeState {
  const approval = auto ? "auto" : "default";
  return { currentModeId: planning ? "plan" : approval, availableModes: MODES };
}

export function configOptionsOf(choices: Choices, models: string[]): SessionConfigOption[] {
  const { model, effort = "default" } = choices;
  const { currentModeId, availableModes } = modesOf(choices);
  const modes = availableModes.map(({ id, ...mode }) => ({ value: id, ...mode }));
  const named = (values: string[]) => [...new Set(values)].map((value) => ({ value, name: value }));
  const select = { type: "select" } as const;
  const mode = { ...select, id: "mode", name: "Mode", category: "mode", currentValue: currentModeId, options: modes };
  if (!model) return [mode];
  const efforts = named([...EFFORTS, effort]);
  return [
    mode,
    {
      ...select,
      id: "model",
      name: "Model",
      category: "model",
      currentValue: model,
      options: named([...models, model]),
    },
    { ...select, id: "effort", name: "Effort", category: "thought_level", currentValue: effort, options: efforts },
  ];
}

/** What choosing `value` changes, if the option offers it. */
export function changeOf(options: SessionConfigOption[], id: string, value: unknown): Partial<Choices> {
  const option = options.find((each) => each.id === id);
  if (option?.type !== "select")
    throw new Refusal(
      "bad_input",
      `There is no option ${id}. Use one of: ${options.map((each) => each.id).join(", ")}.`,
    );
  const offered = option.options.flatMap((each) => ("value" in each ? each.value : []));
  const chosen = offered.find((each) => each === value);
  if (!chosen) throw new Refusal("bad_input", `The ${id} must be one of: ${offered.join(", ")}.`);
  if (id === "model") return { model: chosen };
  if (id === "effort") return { effort: EFFORTS.find((each) => each === chosen) };
  return { planning: chosen === "plan", auto: chosen === "auto" };
}
