// Starting a worker, and giving it back its conversation or a new one.

import {
  type AgentCapabilities,
  type InitializeRequest,
  type LoadSessionResponse,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  type SessionConfigOption,
} from "@agentclientprotocol/sdk";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { label } from "../../core/tree/envelope.ts";
import { logWarning } from "../../core/tree/log.ts";
import { notify } from "../../core/tree/mail.ts";
import { matchModelId } from "../../models/resolve.ts";
import { markOf } from "./prompt.ts";
import { adoptSession, markInterrupted, promptedInRun, restoreSession, settlePrompt } from "./rules.ts";
import type { AcpSession } from "./tables.ts";
import { acpSessionsIn } from "./tables.ts";
import { type Launch, SERVER_NAME, type Vendor } from "./vendors.ts";
import type { Worker } from "./worker.ts";

export interface Session {
  id: string;
  worker: Worker;
  vendor: Vendor;
  takesImages: boolean;
}

type SessionOptions = Pick<LoadSessionResponse, "modes" | "configOptions">;

/** Returns undefined if the agent has been marked interrupted instead. */
export async function openSession(
  run: Run,
  worker: Worker,
  vendor: Vendor,
  { env, ...server }: Launch["server"],
): Promise<Session | undefined> {
  const capabilities = await initialize(worker);
  const variables = Object.entries(env).map(([name, value]) => ({ name, value }));
  const request: NewSessionRequest = {
    cwd: run.agent().workspace.directory,
    mcpServers: vendor.hasServer ? [] : [{ name: SERVER_NAME, ...server, env: variables }],
    _meta: vendor.meta,
  };
  const earlier = acpSessionsIn(run.read).find(run.agentId);
  let offered: SessionOptions | undefined;
  if (earlier && (!earlier.fresh || earlier.sentSeq > earlier.heardSeq)) {
    const reloaded = await reload(run, worker, capabilities, request, earlier);
    if (typeof reloaded !== "string") {
      await run.transact((tx, agent) => restoreSession(tx, agent, earlier, vendor));
      offered = reloaded;
    } else if (promptedInRun(run.read, run.agent())) {
      await run.transact((tx, agent) => markInterrupted(tx, agent, reloaded));
      return undefined;
    }
  }
  if (!offered) {
    const made = await worker.answer(worker.agent.request("session/new", request));
    await run.transact((tx, agent) => adoptSession(tx, agent, made.sessionId));
    offered = made;
  }
  const id = acpSessionsIn(run.read).get(run.agentId).sessionId;
  const session = { id, worker, vendor, takesImages: capabilities.promptCapabilities?.image === true };
  await configure(run, session, offered);
  return session;
}

async function initialize(worker: Worker): Promise<AgentCapabilities> {
  // Without `notices`, a worker's warnings come as if its model had said them.
  const clientCapabilities = { session: { notices: {} } };
  const hello: InitializeRequest = { protocolVersion: PROTOCOL_VERSION, clientCapabilities };
  const { protocolVersion, agentCapabilities } = await worker.answer(worker.agent.request("initialize", hello));
  if (protocolVersion === PROTOCOL_VERSION) return agentCapabilities ?? {};
  throw new Refusal(
    "wrong_protocol",
    `Its program speaks ACP ${protocolVersion}, and Coppice speaks ${PROTOCOL_VERSION}. Install a version that matches.`,
  );
}

/** Returns why not, if the session cannot be had. Only a load replays it, which shows whether a prompt arrived. */
async function reload(
  run: Run,
  worker: Worker,
  { loadSession, sessionCapabilities }: AgentCapabilities,
  request: NewSessionRequest,
  { agentId, sessionId, heardSeq, sentSeq }: AcpSession,
): Promise<SessionOptions | string> {
  const isUnsure = sentSeq > heardSeq;
  const replays = loadSession && (isUnsure || !sessionCapabilities?.resume);
  if (!replays && !sessionCapabilities?.resume) return "its program cannot reload a session";
  const mark = markOf(agentId, sentSeq);
  let arrived = false;
  let tail = "";
  worker.listener = {
    update(update) {
      if (update.sessionUpdate !== "user_message_chunk" || update.content.type !== "text") return;
      tail = tail.slice(-mark.length) + update.content.text;
      arrived ||= tail.includes(mark);
    },
  };
  try {
    const method = replays ? "session/load" : "session/resume";
    const offered = await worker.answer(worker.agent.request<SessionOptions | null>(method, { ...request, sessionId }));
    if (replays && isUnsure) await run.transact((tx) => settlePrompt(tx, agentId, arrived));
    return offered ?? {};
  } catch (error) {
    if (!hasCode(error, "worker_refused")) throw error;
    return `its session could not be reloaded (${messageOf(error)})`;
  }
}

async function configure(run: Run, { id: sessionId, worker, vendor }: Session, offered: SessionOptions): Promise<void> {
  let options = offered.configOptions ?? [];
  const optionFor = (category: string) => options.find((option) => option.category === category);
  const set = async ({ id: configId, currentValue }: SessionConfigOption, value: string) => {
    if (currentValue === value) return;
    const request = worker.agent.request("session/set_config_option", { sessionId, configId, value });
    options = (await worker.answer(request)).configOptions;
  };

  const mode = optionFor("mode");
  if (vendor.mode && mode) await set(mode, vendor.mode);
  else if (vendor.mode && offered.modes?.currentModeId !== vendor.mode)
    await worker.answer(worker.agent.request("session/set_mode", { sessionId, modeId: vendor.mode }));

  const models = optionFor("model");
  if (models) await resolvePin(run, valuesOf(models));
  const { model, effort } = run.agent();
  if (model && models && (models.currentValue === model || valuesOf(models).includes(model))) await set(models, model);
  else if (model && !models && "models" in offered) {
    // The way of the ACP drafts before config options, which Gemini CLI keeps to.
    await worker.answer(worker.agent.request("session/set_model", { sessionId, modelId: model }));
  } else if (model) {
    const choices = models ? `It has: ${oneLine(valuesOf(models).join(", "), 1000)}` : "It offers no choice over ACP";
    throw new Refusal(
      "unknown_model",
      `Its program has no model ${model}. ${choices}. Start it with another, or none.`,
    );
  } else if (models) {
    await run.transact((tx) => tx.agents.update(run.agentId, { model: oneLine(`${models.currentValue}`, 200) }));
  }

  // Effort is inherited, and a wish: a model without that level still does the work.
  const efforts = optionFor("thought_level");
  if (effort && efforts && valuesOf(efforts).includes(effort)) await set(efforts, effort);
}

/** A type's file may pin a family such as `sonnet`, or a model that this user lacks. Only the program can tell. */
async function resolvePin(run: Run, offered: string[]): Promise<void> {
  const { fallbackModel } = run.profile().acp ?? {};
  const { model: pinned } = run.agent();
  if (fallbackModel === undefined || offered.includes(pinned)) return;
  const [provider] = fallbackModel.split("/");
  const near = offered.filter((model) => model.startsWith(`${provider}/`));
  const found = matchModelId(pinned, near) ?? matchModelId(pinned, offered);
  await run.transact((tx, agent) => {
    tx.agents.update(agent.id, { model: found ?? fallbackModel });
    if (found) return;
    const text = `Its type pins the model ${pinned}, which its program lacks, so it uses ${fallbackModel || "the default"}.`;
    logWarning(tx, agent.id, text);
    if (agent.parentId) notify(tx, agent.parentId, `About your child ${label(agent)}: ${text}`);
  });
}

function valuesOf(option: SessionConfigOption): string[] {
  if (option.type !== "select") return [];
  return option.options.flatMap((each) => ("group" in each ? each.options : [each])).map(({ value }) => value);
}
