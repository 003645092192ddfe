// What a script's calls ask for, checked, and the keys under which they are journalled.

import { z } from "zod";
import { parseInput } from "../../base/input.ts";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { effort, path, word } from "../../core/operations/fields.ts";
import { digestOf } from "../../core/store/blobs.ts";
import { quote } from "../../core/tree/envelope.ts";
import { TITLE_CHARS_MAX } from "../../core/tree/titles.ts";
import type { ScriptCall } from "./script/protocol.ts";
import type { WorkflowStep } from "./tables.ts";

const key = z.union([path, z.number().transform(String)]);
/** They say how a step is shown and found, not what it does. */
const presentation = { key: key.optional(), label: z.coerce.string().optional(), phase: z.coerce.string().optional() };

const INPUTS = {
  agent: z.object({
    ...presentation,
    prompt: z.string().trim().min(1),
    schema: z.record(z.string(), z.unknown()).optional(),
    agentType: word.optional(),
    model: word.optional(),
    effort: effort.optional(),
    isolation: z.enum(["worktree", "none"]).optional(),
    host: word.optional(),
    directory: path.optional(),
    paths: z.array(path).max(1000).optional(),
    folders: z.array(path).max(100).optional(),
    check: z.string().min(1).max(10_000).optional(),
    timeoutMs: z.number().positive().optional(),
  }),
  merge: z.object({ step: key }),
  checkpoint: z.object({
    ...presentation,
    question: z.string().min(1).max(20_000),
    options: z.array(z.string().max(500)).max(20).default([]),
  }),
  workflow: z.object({ name: word.optional(), scriptPath: path.optional() }),
};

type Input<Kind extends ScriptCall["kind"]> = z.output<(typeof INPUTS)[Kind]> & { kind: Kind };

export type AgentStepRequest = Input<"agent">;
export type StepRequest =
  AgentStepRequest | Input<"checkpoint"> | Input<"workflow"> | (Input<"merge"> & { agentId: string });

export interface KeyedRequest extends Pick<WorkflowStep, "key" | "digest" | "label" | "phase"> {
  request: StepRequest;
}

/** Reads the calls of one pass, in order. What it answers depends only on them and on what the script has been told. */
export class StepRequests {
  private readonly uses = new Map<string, number>();
  private readonly finished = new Map<string, string>();
  private readonly ignored = new Set<string>();

  constructor(private readonly warn: (text: string) => void) {}

  /** The script has been told how this step ended. */
  learn({ key, status, agentId }: WorkflowStep): void {
    if (status === "done" && agentId) this.finished.set(key, agentId);
  }

  read(call: ScriptCall): KeyedRequest {
    const request = this.requestOf(call);
    const { key: given, label, phase = call.phase, timeoutMs: _, ...asked } = request as Partial<AgentStepRequest>;
    const digest = digestOf(JSON.stringify(asked));
    const stem = call.scope + (given ?? `~${digest.slice(0, 16)}`);
    const use = (this.uses.get(stem) ?? 0) + 1;
    this.uses.set(stem, use);
    if (given && use > 1) {
      throw new Refusal("key_reused", `Two steps have the key ${quote(given)}. Give each its own, or leave it out.`);
    }
    return {
      request,
      key: given ? stem : `${stem}.${use}`,
      digest,
      label: oneLine(label || given || labelOf(request), TITLE_CHARS_MAX),
      phase: phase && oneLine(phase),
    };
  }

  private requestOf({ kind, scope, input }: ScriptCall): StepRequest {
    const request = { ...parseInput<object>(`${kind}()`, INPUTS[kind], input), kind } as StepRequest;
    const known = Object.keys(INPUTS[kind].shape);
    for (const option of Object.keys(input ?? {})) {
      if (known.includes(option) || this.ignored.has(option)) continue;
      this.ignored.add(option);
      this.warn(`${kind}() ignores the option ${quote(option)}. It takes ${known.join(", ")}.`);
    }
    if (request.kind !== "merge") return request;
    // The agent is part of the request, so that a step that has run again is merged again.
    const agentId = this.finished.get(scope + request.step);
    if (agentId) return { ...request, agentId };
    throw new Refusal(
      "unknown_step",
      `No step with the key ${quote(request.step)} has succeeded. First await agent(prompt, { key, isolation: ` +
        '"worktree" }), and see that its value is not null.',
    );
  }
}

function labelOf(request: StepRequest): string {
  switch (request.kind) {
    case "agent":
      return request.prompt;
    case "merge":
      return `merge ${request.step}`;
    case "checkpoint":
      return request.question;
    case "workflow":
      return `load ${request.name ?? request.scriptPath}`;
  }
}
