import { join } from "node:path";

const FILLER = "Covers design, testing, performance and deployment, with worked examples from production systems. ";

/** Files by path, for plugins as Claude Code installs them below `home`: 200 types, 200 skills and 100 commands. */
export function largeCollection(home) {
  const files = {};
  const [installed, enabledPlugins] = [{}, {}];
  const text = (name, header = "") =>
    `---\nname: ${name}\ndescription: Knows topic-of-${name}. ${FILLER.repeat(3)}\n${header}---\nAct as ${name}.\n${FILLER.repeat(70)}`;
  for (let pack = 0; pack < 50; pack++) {
    const root = join(home, `.claude/plugins/cache/shop/pack${pack}/1.0.0`);
    installed[`pack${pack}@shop`] = [{ scope: "user", installPath: root }];
    enabledPlugins[`pack${pack}@shop`] = true;
    files[`${root}/.claude-plugin/plugin.json`] = JSON.stringify({ name: `pack${pack}` });
    for (let n = pack * 4; n < pack * 4 + 4; n++) {
      files[`${root}/agents/expert${n}.md`] = text(`expert${n}`, "model: inherit\ntools: Read, Grep, Bash\n");
      files[`${root}/skills/craft${n}/SKILL.md`] = text(`craft${n}`);
      if (n % 2 === 0) files[`${root}/commands/task${n}.md`] = text(`task${n}`);
    }
  }
  files[join(home, ".claude/plugins/installed_plugins.json")] = JSON.stringify({ version: 2, plugins: installed });
  files[join(home, ".claude/settings.json")] = JSON.stringify({ enabledPlugins });
  return files;
}
