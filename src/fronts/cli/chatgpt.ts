import type { Calls } from "../../client/api.ts";
import { followSignIn } from "./browser.ts";
import { usageError } from "./command.ts";
import { askYesNo, hasTerminal } from "./input.ts";
import { note, print } from "./output.ts";

const NOTICE = `Agents will use your ChatGPT plan's limits, also in the background and after you close the terminal.
You can see and limit that at https://chatgpt.com/settings/usage. The tokens stay in COPPICE_HOME, and go only to OpenAI.`;

/** Gives the exit code. */
export async function signInToChatgpt(calls: Calls, { yes, newAccount }: { yes?: boolean; newAccount?: boolean }) {
  note(NOTICE);
  if (!yes && !hasTerminal()) throw usageError("To agree to that without a terminal, add --yes.");
  if (!yes && !(await askYesNo("Continue with ChatGPT?"))) return 1;
  await followSignIn(calls.stream("chatgptLogin", { newAccount }));
  print("Signed in. `coppice models chatgpt` lists the models.");
  return 0;
}

export async function signOutOfChatgpt(calls: Calls): Promise<void> {
  const { changed, revoked } = await calls.call("chatgptLogout", {});
  if (!changed) print("You were not signed in.");
  else if (revoked) print("Signed out.");
  else print("Signed out here, but OpenAI did not confirm it. You can disconnect Coppice in ChatGPT's settings.");
}
