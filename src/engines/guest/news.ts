// How a harness learns which of its conversations have trees, and that they have mail.

import { stream } from "../../core/operations/operation.ts";
import { conversation } from "./ownership.ts";
import { hasMail } from "./rules.ts";
import type { Guest } from "./tables.ts";
import { guestsIn } from "./tables.ts";

const showing = conversation.pick({ conversation: true, pid: true });

export const guestNews = stream({
  summary:
    "Name each conversation of a harness in the client's folder that has a tree: all now, and each as it changes.",
  input: conversation.pick({ host: true }).extend({
    showing: showing.optional().describe("The client has this one on screen, in any folder, and wants no other"),
  }),
  needs: ["feed", "screens"],
  async *stream({ read, durable, feed, screens, signal, caller }, { host, showing: screen }) {
    const isWanted = (guest: Guest) =>
      guest.host === host &&
      (screen ? guest.conversation === screen.conversation : read.trees.get(guest.rootId).folder === caller.folder);
    const newsOf = (guest: Guest) => {
      const { conversation: id, rootId: tree, pid } = guest;
      return id ? { conversation: id, tree, pid, viewers: screens.viewersOf(id), hasMail: hasMail(read, guest) } : [];
    };
    const shown = screen && guestsIn(read).find({ host, conversation: screen.conversation });
    if (shown) feed.touch(shown.rootId);
    using changes = feed.subscribe(signal);
    using _shown = screen && screens.show(screen);
    let changed = screen ? [shown ?? []].flat() : guestsIn(read).inFolder(host, caller.folder);
    while (true) {
      const news = changed.flatMap(newsOf);
      await durable();
      if (news.length > 0) yield news;
      changed = [...(await changes.next())].flatMap((id) => guestsIn(read).of(id) ?? []).filter(isWanted);
    }
  },
});
