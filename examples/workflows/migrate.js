// coppice workflow run migrate --args '{"task": "Replace moment with date-fns", "check": "npx eslint {file}"}'
export const meta = {
  name: "migrate",
  description: "Change many files in parallel, merging each that passes a check. args: {task, check, files?}",
  phases: ["Find", "Migrate"],
};

const { task, check, files: given } = args ?? {};
if (!task || !check) throw new Error('Give args like {"task": "Use fetch", "check": "npx eslint {file}"}.');

const FILES = {
  type: "object",
  properties: { files: { type: "array", items: { type: "string" } } },
  required: ["files"],
};

phase("Find");
const listed = given
  ? { files: given }
  : await agent(`List every file that this migration must change, relative to your directory.\n${task}`, {
      label: "find the files",
      agentType: "explore",
      schema: FILES,
    });
if (!listed) throw new Error("The files could not be listed. Resume to try again, or give them in args.files.");
const files = [...new Set(listed.files)];
log(`${files.length} to migrate`);

/** A file's name comes from a model or a folder, so it must reach the shell as one plain word. */
const quoted = (file) => `'${file.replace(/^-/, "./-").replaceAll("'", "'\\''")}'`;

phase("Migrate");
const merges = await pipeline(
  files,
  (file) =>
    agent(`Migrate ${file}\n${task}\nOthers are doing the other files, so change only this one.`, {
      key: file,
      isolation: "worktree",
      paths: [file],
      check: check.replaceAll("{file}", () => quoted(file)),
    }),
  (_, file) => merge(file),
);

return {
  migrated: files.filter((_, index) => merges[index]?.merged),
  left: files.flatMap((file, index) =>
    merges[index]?.merged ? [] : { file, reason: merges[index]?.reason ?? "Its step failed; the log says why." },
  ),
};
