import { parseInput } from "../base/input.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import type { WireError } from "../base/wire.ts";
import type { Context, Need, Operation, Provided, Stream, User } from "../core/operations/operation.ts";
import { contextFor } from "../core/operations/operation.ts";
import { explainStoreError } from "../core/store/open.ts";
import { isCommit } from "../core/store/store.ts";
import type { CoreServices } from "../core/supervisor/core-services.ts";
import { homePrefix, MARK_VARIABLE } from "../host/local/processes/marks.ts";

export type Api = Record<string, Operation | Stream>;

/** Checks the input and runs what `name` names. A stream's events go to `emit`, which holds it back by not resolving. */
export async function dispatch(
  api: Api,
  provided: Provided,
  { caller, signal }: { caller: User; signal: AbortSignal },
  name: string,
  raw: unknown,
  emit: (event: unknown) => Promise<void>,
): Promise<unknown> {
  const definition = Object.hasOwn(api, name) ? api[name] : undefined;
  if (!definition)
    throw new Refusal(
      "unknown_operation",
      `There is no operation "${oneLine(name)}". There are: ${Object.keys(api).join(", ")}.`,
    );
  // This keeps a model from doing by accident what only a person may. It is the sandbox that hides the socket.
  const isAgentsProgram = caller.env[MARK_VARIABLE]?.startsWith(homePrefix(provided.home));
  const needsPerson = "run" in definition ? !definition.query && !definition.openToPrograms : definition.acts;
  if (isAgentsProgram && needsPerson) {
    throw new Refusal(
      "not_a_person",
      `Only a person may use ${name}, and an agent started this program. Use the agent tools.`,
    );
  }
  const input = parseInput(name, definition.input, raw);
  const context = contextFor(provided, definition, caller, signal);
  if ("run" in definition) return perform(definition, context, input);
  for await (const event of definition.stream(context, input)) await emit(event);
  return null;
}

/** An answer is given only once all that it rests on is on disk. */
async function perform(definition: Operation, context: Context<User, Need>, input: unknown): Promise<unknown> {
  const returned = await definition.run(context, input);
  if (isCommit(returned)) return context.transact(returned);
  // Any other has waited for its own commits. A later one that fails must not make its caller think that it did.
  if (definition.query) await context.durable();
  return returned;
}

/** What a client is told of an error. A fault is logged, since no client can mend it. */
export function wireErrorOf(
  { logFault, home }: Pick<CoreServices, "logFault" | "home">,
  doing: string,
  thrown: unknown,
): WireError {
  const error = explainStoreError(thrown, `${home}/coppice.db`);
  if (error instanceof Refusal) return { code: error.code, message: error.message };
  logFault(doing, error);
  return { code: "fault", message: `Coppice hit a fault: ${messageOf(error)}. The details are in ${home}/daemon.log.` };
}
