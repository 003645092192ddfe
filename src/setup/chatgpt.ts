// Signing in to ChatGPT, so that agents can use the user's plan.
import { z } from "zod";
import { messageOf, Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { fetchIn } from "../config/network.ts";
import * as field from "../core/operations/fields.ts";
import { lookupOf, operation, stream } from "../core/operations/operation.ts";
import { Callback } from "./callback.ts";

export const chatgptLogin = stream({
  summary:
    "Sign in to ChatGPT, once the user has agreed to use in the background. Gives the address to open in a browser, and ends once that is done.",
  input: z.strictObject({ newAccount: field.flag.describe("Another account or workspace than the last") }),
  needs: ["environments", "home", "clock"],
  async *stream(context, { newAccount = false }): AsyncGenerator<{ url: string }, void> {
    const { SignIn } = await import("../models/chatgpt/sign-in.ts");
    using callback = new Callback(context.clock, context.signal);
    const signIn = new SignIn(context.home, lookupOf(context).env, `${callback.origin}/auth/callback`, newAccount);
    try {
      yield { url: await signIn.url(callback.state) };
      const { code, query } = await callback.received();
      await signIn.finish(code, query.get("client_id"));
    } catch (error) {
      const next = "Check that your plan is Plus or Pro, and try again.";
      throw new Refusal(
        "no_credential",
        `The sign-in failed: ${oneLine(messageOf(error), 400).replace(/\.$/, "")}. ${next}`,
      );
    }
  },
});

export const chatgptLogout = operation({
  summary: "Forget the tokens of ChatGPT, and ask OpenAI to revoke them.",
  input: z.strictObject({}),
  needs: ["environments", "home"],
  run: async (context) =>
    (await import("../models/chatgpt/tokens.ts")).signOut(context.home, fetchIn(lookupOf(context).env)),
});
