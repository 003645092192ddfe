/** An OpenCode 1 server that needs the password `secret`: a root, a busy child, a finished one and a silent one. */
export function serveOpenCode() {
  const session = (id, title, parentID?) => ({
    id,
    parentID,
    title,
    directory: "/srv/shop",
    time: { updated: Date.now() },
  });
  const sessions = [
    session("root", "Speed up the checkout"),
    session("busy", "Profile the cart query", "root"),
    session("done", "List the slow routes", "root"),
    session("silent", "Try a cache", "root"),
  ];
  const finished = [{ info: { role: "assistant", time: { created: 1, completed: 2 }, finish: "stop" }, parts: [] }];
  const busy = { busy: { type: "busy" } };
  const aborted = [];
  const answer = (pathname) => {
    const [, , id, verb] = pathname.split("/");
    if (pathname === "/global/health") return { healthy: true, version: "1.0.0" };
    if (pathname === "/experimental/session") return sessions;
    if (id === "status") return busy;
    if (!verb) return sessions.find((each) => each.id === id);
    if (verb === "message") return id === "done" ? finished : [];
    return verb === "abort" && aborted.push(id) && delete busy[id];
  };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      if (request.headers.get("authorization") !== `Basic ${btoa("opencode:secret")}`)
        return new Response("", { status: 401 });
      const body = answer(new URL(request.url).pathname);
      return body ? Response.json(body) : new Response("", { status: 404 });
    },
  });
  /** Makes a child of the root busy and the latest active, and adds it if it is new. */
  const work = (id, title?) => {
    const updated = Math.max(...sessions.map(({ time }) => time.updated)) + 1;
    if (title) sessions.push(session(id, title, "root"));
    sessions.find((each) => each.id === id).time = { updated };
    busy[id] = { type: "busy" };
  };
  return { url: server.url.origin, aborted, work, [Symbol.dispose]: () => void server.stop(true) };
}
