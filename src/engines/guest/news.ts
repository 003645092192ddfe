// How a host learns which of its conversations have trees, and that they have mail.

import { stream } from "../../core/operations/operation.ts";
import type { Store } from "../../core/store/store.ts";
import { hasMail } from "./rules.ts";
import { conversation } from "./sessions.ts";
import type { Guest } from "./tables.ts";

const showing = conversation.pick({ conversation: true, pid: true });

const screens = new WeakMap<Store, Set<{ conversation: string; pid: number }>>();

/** The processes that have a conversation on screen. */
export function viewersOf(store: Store, id: string): number[] {
  return [...(screens.get(store) ?? [])].flatMap((screen) => (screen.conversation === id ? screen.pid : []));
}

export const guestNews = stream({
  summary: "Name each conversation of a host in the client's folder that has a tree: all now, and each as it changes.",
  input: conversation.pick({ host: true }).extend({
    showing: showing.optional().describe("The client has this one on screen, in any folder, and wants no other"),
  }),
  async *stream({ store, feed, signal, caller }, { host, showing: screen }) {
    const { read } = store;
    const isWanted = (guest: Guest) =>
      guest.host === host &&
      (screen ? guest.conversation === screen.conversation : read.trees.get(guest.rootId).folder === caller.folder);
    const newsOf = (guest: Guest) => {
      const { conversation: id, rootId: tree, pid } = guest;
      return id ? { conversation: id, tree, pid, viewers: viewersOf(store, id), hasMail: hasMail(read, guest) } : [];
    };
    const shown = screen && read.guests.find({ host, conversation: screen.conversation });
    if (shown) feed.touch(shown.rootId);
    using changes = feed.subscribe(signal);
    const open = screens.getOrInsertComputed(store, () => new Set());
    if (screen) open.add(screen);
    try {
      let changed = screen ? [shown ?? []].flat() : read.guests.inFolder(host, caller.folder);
      while (true) {
        const news = changed.flatMap(newsOf);
        await store.durable();
        if (news.length > 0) yield news;
        changed = [...(await changes.next())].flatMap((id) => read.guests.of(id) ?? []).filter(isWanted);
      }
    } finally {
      if (screen) open.delete(screen);
    }
  },
});
