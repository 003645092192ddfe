// How a tab that is not being looked at says that something needs the user.
import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { RequestView } from "../../client/api.ts";
import { askerOf, linesOf } from "../view/requests.ts";
import { Icon } from "./icons.tsx";
import { agentPath, navigate } from "./route.ts";
import { toast } from "./toasts.tsx";

/** How many requests wait, in all trees. */
export const RequestCount = createContext(0);

export function TabTitle({ text }: { text: string }) {
  const count = useContext(RequestCount);
  useLayoutEffect(() => {
    document.title = `${count > 0 ? `(${count}) ` : ""}${text} · Coppice`;
  }, [text, count]);
  return null;
}

/** The tag makes one notification of those that several tabs show. */
function announce(request: RequestView): Notification {
  const title = `${oneLine(askerOf(request))} needs you`;
  const body = oneLine(linesOf(request.ask).join("\n"), 200);
  const notification = new Notification(title, { body, tag: request.id, icon: "/assets/icon.svg" });
  notification.onclick = () => {
    focus();
    navigate(agentPath(request.agent));
  };
  return notification;
}

/** Announces each request that comes while the user is elsewhere. Until it may, it is a button that asks to. */
export function Notifier({ requests }: { requests: RequestView[] }) {
  const [permission, setPermission] = useState(() => ("Notification" in window ? Notification.permission : "denied"));
  const seen = useRef(new Map<string, Notification | undefined>()).current;
  useLayoutEffect(() => {
    for (const [id, notification] of seen) {
      if (requests.some((request) => request.id === id)) continue;
      notification?.close();
      seen.delete(id);
    }
    const isWanted = permission !== "denied" && Notification.permission === "granted" && !document.hasFocus();
    try {
      for (const request of requests) {
        if (!seen.has(request.id)) seen.set(request.id, isWanted ? announce(request) : undefined);
      }
    } catch (error) {
      // Phones grant the permission, and then let only a service worker use it.
      setPermission("denied");
      toast(`This browser shows no notifications from a page: ${messageOf(error)}`, "attention");
    }
  }, [requests]);
  if (permission !== "default") return null;
  const label = "Notify me when something needs me";
  const ask = () => Notification.requestPermission().then(setPermission);
  return (
    <button type="button" class="quiet wide-only" aria-label={label} title={label} onClick={ask}>
      <Icon name="bell" />
    </button>
  );
}
