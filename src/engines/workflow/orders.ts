// What a script's calls ask for, checked, and the keys under which they are journalled.
import { z } from "zod";
import { parseInput } from "../../base/input.ts";
import { EFFORTS } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { digestOf } from "../../store/blobs.ts";
import type { Step } from "../../store/workflows.ts";
import { quote } from "../../tree/envelope.ts";
import type { Call } from "./protocol.ts";

const word = z.string().trim().min(1).max(200);
const path = z.string().min(1).max(4096);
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
    effort: z.preprocess((effort) => (effort === "max" ? "xhigh" : effort), z.enum(EFFORTS)).optional(),
    isolation: z.enum(["worktree", "none"]).optional(),
    directory: path.optional(),
    paths: z.array(path).max(1000).optional(),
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

type Input<Kind extends Call["kind"]> = z.output<(typeof INPUTS)[Kind]> & { kind: Kind };

export type AgentOrder = Input<"agent">;
export type Order = AgentOrder | Input<"checkpoint"> | Input<"workflow"> | (Input<"merge"> & { agentId: string });

export interface Ordered extends Pick<Step, "key" | "digest" | "label" | "phase"> {
  order: Order;
}

/** Reads the calls of one pass, in order. What it answers depends only on them and on what the script has been told. */
export class Orders {
  private readonly uses = new Map<string, number>();
  private readonly finished = new Map<string, string>();
  private readonly ignored = new Set<string>();

  constructor(private readonly warn: (text: string) => void) {}

  /** The script has been told how this step ended. */
  learn({ key, status, agentId }: Step): void {
    if (status === "done" && agentId) this.finished.set(key, agentId);
  }

  read(call: Call): Ordered {
    const order = this.orderOf(call);
    const { key: given, label, phase = call.phase, timeoutMs: _, ...asked } = order as Partial<AgentOrder>;
    const digest = digestOf(JSON.stringify(asked));
    const stem = call.scope + (given ?? `~${digest.slice(0, 16)}`);
    const use = (this.uses.get(stem) ?? 0) + 1;
    this.uses.set(stem, use);
    if (given && use > 1) {
      throw new Refusal("key_reused", `Two steps have the key ${quote(given)}. Give each its own, or leave it out.`);
    }
    return {
      order,
      key: given ? stem : `${stem}.${use}`,
      digest,
      label: oneLine(label || given || labelOf(order), 60),
      phase: phase && oneLine(phase),
    };
  }

  private orderOf({ kind, scope, input }: Call): Order {
    const order = { ...parseInput<object>(`${kind}()`, INPUTS[kind], input), kind } as Order;
    const known = Object.keys(INPUTS[kind].shape);
    for (const option of Object.keys(input ?? {})) {
      if (known.includes(option) || this.ignored.has(option)) continue;
      this.ignored.add(option);
      this.warn(`${kind}() ignores the option ${quote(option)}. It takes ${known.join(", ")}.`);
    }
    if (order.kind !== "merge") return order;
    // The agent is part of the order, so that a step that has run again is merged again.
    const agentId = this.finished.get(scope + order.step);
    if (agentId) return { ...order, agentId };
    throw new Refusal(
      "unknown_step",
      `No step with the key ${quote(order.step)} has succeeded. First await agent(prompt, { key, isolation: ` +
        '"worktree" }), and see that its value is not null.',
    );
  }
}

function labelOf(order: Order): string {
  switch (order.kind) {
    case "agent":
      return order.prompt;
    case "merge":
      return `merge ${order.step}`;
    case "checkpoint":
      return order.question;
    case "workflow":
      return `load ${order.name ?? order.scriptPath}`;
  }
}
