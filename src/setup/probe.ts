import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { loadSettings } from "../config/settings.ts";
import { specOf } from "../core/calls/spec.ts";
import * as field from "../core/operations/fields.ts";
import { lookupOf, operation } from "../core/operations/operation.ts";
import { type ProbeFinding, probeModel } from "../models/probe.ts";
import { defaultModel, resolveModel } from "../models/resolve.ts";

export const probe = operation({
  summary: "Take a model through a tool call, its own reasoning and a cache hit, in two requests that are paid for.",
  input: z.strictObject({ model: field.word.optional().describe("By default, the one that a new tree would get") }),
  needs: ["environments", "clock", "tools"],
  async run(context, input): Promise<ProbeFinding[]> {
    try {
      const settings = loadSettings(lookupOf(context));
      const model = await resolveModel(input.model ?? settings.model ?? (await defaultModel(settings)), settings);
      const { clock, signal } = context;
      return await probeModel({ model, effort: settings.effort, tools: context.tools().map(specOf), clock, signal });
    } catch (error) {
      if (error instanceof Refusal) return [{ name: "call", level: "error", detail: error.message }];
      throw error;
    }
  },
});
