import type { ToolSpec } from "../base/message.ts";
import { specOf } from "../core/calls/spec.ts";
import type { AgentTool } from "../core/calls/tool.ts";
import { asTool } from "../core/operations/as-tool.ts";
import type { AgentCaller, Provided, ToolOperation } from "../core/operations/operation.ts";
import { roster } from "../core/operations/queries.ts";
import { resume } from "../core/operations/resume.ts";
import { spawn } from "../core/operations/spawn.ts";
import { hide, send } from "../core/operations/steer.ts";
import { close, stop } from "../core/operations/stop.ts";
import { contextTool } from "../engines/native/context-tool.ts";
import { workflowTool } from "../engines/workflow/operations/start.ts";
import { bash } from "../tools/bash.ts";
import { edit } from "../tools/edit.ts";
import { glob } from "../tools/glob.ts";
import { grep } from "../tools/grep.ts";
import { applyPatch } from "../tools/patch/apply-patch.ts";
import { question } from "../tools/question.ts";
import { read } from "../tools/read.ts";
import { recall } from "../tools/recall.ts";
import { report } from "../tools/report.ts";
import { skill } from "../tools/skill.ts";
import { todo } from "../tools/todo.ts";
import { webfetch } from "../tools/webfetch.ts";
import { write } from "../tools/write.ts";
import { merge } from "../workspaces/operations/merge.ts";

/**
 * Every tool that Coppice itself gives a model, in the order in which they are sent. `provided` is asked only when one
 * is called, so that their specs can be had without a daemon.
 */
export function agentTools(provided: () => Provided): AgentTool[] {
  const operations: ToolOperation<unknown, unknown, AgentCaller>[] = [
    ...[spawn, roster, send, stop, close, resume, hide, recall, contextTool, skill],
    ...[merge, workflowTool],
  ];
  return [
    ...[read, write, edit, applyPatch, glob, grep, bash, todo, webfetch, question],
    ...operations.map((operation) => asTool(provided, operation)),
    report,
  ];
}

export function toolSpecs(): ToolSpec[] {
  const uncalled = () => {
    throw new Error("These tools are only described.");
  };
  return agentTools(uncalled).map(specOf);
}
