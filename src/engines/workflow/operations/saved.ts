import { z } from "zod";
import { byName } from "../../../config/catalogue.ts";
import * as field from "../../../core/operations/fields.ts";
import { lookupOf, operation } from "../../../core/operations/operation.ts";
import { scriptsIn, workflowsIn } from "../tables.ts";
import { findWorkflow } from "./control.ts";
import { scriptFrom } from "./plan.ts";

export const savedWorkflows = operation({
  summary: "List the workflows that can be run by name.",
  input: z.strictObject({ folder: field.folder }),
  query: true,
  needs: ["environments"],
  async run(context, input) {
    const saved = await import("../script/saved.ts");
    return saved.savedWorkflows(lookupOf(context, input.folder)).sort(byName);
  },
});

export const saveWorkflow = operation({
  summary: "Save a file, or the script of a workflow that has run, so that it can be run by name.",
  input: z.strictObject({
    file: field.path.optional(),
    target: field.address.optional().describe("Without this or a file, the folder's latest workflow"),
    name: field.word.optional().describe("By default, the one in its meta"),
    home: field.flag.describe("For every project"),
    force: field.flag.describe("Replace one of that name"),
    folder: field.folder,
  }),
  needs: ["environments"],
  async run(context, input) {
    const { read } = context;
    const lookup = lookupOf(context, input.folder);
    const script =
      (await scriptFrom(lookup, { file: input.file })) ??
      scriptsIn(read).get(workflowsIn(read).get(findWorkflow(read, context.caller, input.target).id).script);
    const { saveScript } = await import("../script/saved.ts");
    return { path: saveScript(lookup, script, input) };
  },
});
