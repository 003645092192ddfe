import { guestCall, guestTools } from "./calls.ts";
import { guestAcknowledge, guestMail, guestNews, guests } from "./mail.ts";
import { guestAdopt, guestVisit } from "./visit.ts";
import { workerCall, workerTools } from "./workers.ts";

export const guestOperations = {
  ...{ guests, guestTools, guestCall, guestVisit, guestAdopt, guestMail, guestAcknowledge, guestNews },
  ...{ workerTools, workerCall },
};
