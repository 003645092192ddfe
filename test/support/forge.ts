// Enough of GitHub's and GitLab's APIs, on loopback, for the real gh and glab. It is also their proxy, so nothing leaves.
import { chmodSync } from "node:fs";
import { join } from "node:path";

function github(forge, { query, variables }) {
  if (query.includes("createPullRequest")) {
    const { title, body, headRefName: branch, baseRefName: base, draft } = variables.input;
    forge.opened.push({ title, body, branch, base, draft });
    return { createPullRequest: { pullRequest: { id: "P", url: `${forge.page}/pull/7` } } };
  }
  if (query.includes("pullRequests(")) return { repository: { pullRequests: { nodes: [] } } };
  const about = { id: "R", name: "app", owner: { login: "acme" }, viewerPermission: "WRITE" };
  return { repository: { ...about, defaultBranchRef: { name: "trunk" } } };
}

async function gitlab(forge, request) {
  const project = { id: 1, path_with_namespace: "acme/app", default_branch: "trunk", merge_requests_enabled: true };
  if (request.method === "GET") return { ...project, merge_requests_access_level: "enabled", web_url: forge.page };
  const { title, description: body, source_branch: branch, target_branch: base } = await request.json();
  forge.opened.push({ title: title.replace(/^Draft: /, ""), body, branch, base, draft: title.startsWith("Draft: ") });
  return { id: 7, iid: 7, title, state: "opened", source_branch: branch, web_url: `${forge.page}/-/merge_requests/7` };
}

/** Gives the scene's project an `origin` on the forge. Pushes go to a bare repository. Call it before the daemon starts. */
export class Forge {
  opened = [];
  isDown = false;

  constructor(scene, name = "github") {
    this.scene = scene;
    this.server = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch: async (request) => {
        if (this.isDown) return Response.json({ message: "Bad credentials" }, { status: 401 });
        if (request.url.endsWith("/graphql")) return Response.json({ data: github(this, await request.json()) });
        return request.url.includes("/api/v4/")
          ? Response.json(await gitlab(this, request))
          : new Response("", { status: 404 });
      },
    });
    const address = `127.0.0.1:${this.server.port}`;
    // gh speaks plain HTTP to github.localhost.
    const host = `${name}.localhost`;
    this.page = `http://${host}/acme/app`;
    this.bare = join(scene.top, "origin.git");
    const proxy = `http://${address}`;
    Object.assign(scene.env, { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: "127.0.0.1", GH_TOKEN: "test-token" });
    Object.assign(scene.env, { GH_NO_UPDATE_NOTIFIER: "1", GLAB_CHECK_UPDATE: "false", GLAB_SEND_TELEMETRY: "false" });
    const login = { token: "test-token", api_host: address, api_protocol: "http" };
    const settings = join(scene.env.HOME, ".config/glab-cli/config.yml");
    scene.write(settings, Bun.YAML.stringify({ host, telemetry: false, hosts: { [host]: login } }, null, 2));
    chmodSync(settings, 0o600);
    scene.git("init", "-q", "--bare", this.bare);
    scene.git("remote", "add", "origin", `${this.page}.git`);
    scene.git("remote", "set-url", "--push", "origin", this.bare);
    scene.git("push", "-q", "origin", "main");
  }

  git(...args) {
    return this.scene.git("--git-dir", this.bare, ...args);
  }

  [Symbol.dispose]() {
    this.server.stop(true);
  }
}
