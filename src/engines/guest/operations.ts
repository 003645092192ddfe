import { workerCall, workerTools } from "../acp/operations.ts";
import { guestCall, guestTools } from "./calls.ts";
import { guestAcknowledge, guestMail, guests } from "./mail.ts";
import { guestNews } from "./news.ts";
import { guestAdopt, guestVisit } from "./sessions.ts";

export const guestOperations = {
  ...{ guests, guestTools, guestCall, guestVisit, guestAdopt, guestMail, guestAcknowledge, guestNews },
  ...{ workerTools, workerCall },
};
