import { doctor } from "./doctor.ts";
import { guestOperations } from "./guests/index.ts";
import { agent, entry, list, timeline, transcript, trees, wait } from "./queries.ts";
import { answer, requests } from "./requests.ts";
import { search } from "./search.ts";
import { addServer, login, models, settings, trust, trustWanted, types, useModel } from "./setup.ts";
import { start } from "./start.ts";
import { configure, hide, interrupt, send } from "./steer.ts";
import { close, continueTree, resume, stop } from "./stop.ts";
import { follow, watch } from "./streams.ts";
import { workflowOperations } from "./workflows/index.ts";
import { workspaceOperations } from "./workspaces/index.ts";

/** All that a user can do, by the name that clients call it. */
export const operations = {
  ...{ start, continue: continueTree, send, interrupt, stop, close, resume, hide, configure, wait },
  ...{ list, trees, agent, transcript, entry, timeline, search, watch, follow },
  ...{ requests, answer },
  ...{ models, useModel, addServer, login, types, settings, trustWanted, trust, doctor },
  ...workspaceOperations,
  ...workflowOperations,
  ...guestOperations,
};
