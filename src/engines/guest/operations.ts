import { guestCall, guestTools } from "./calls.ts";
import { guestAcknowledge, guestMail, guests } from "./mail.ts";
import { guestNews } from "./news.ts";
import { guestAdopt, guestContinue } from "./ownership.ts";
import { guestPrompts } from "./prompts.ts";
import { guestVisit } from "./sessions.ts";

export const guestOperations = {
  ...{ guests, guestTools, guestCall, guestVisit, guestAdopt, guestContinue, guestMail, guestAcknowledge, guestNews },
  guestPrompts,
};
