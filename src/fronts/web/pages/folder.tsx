import { useQuery } from "../hooks.ts";

/** A folder's path, with those of the latest trees to choose from. */
export function FolderField({ folder, onChange }: { folder: string; onChange(folder: string): void }) {
  const { answer: trees = [] } = useQuery("trees", { everywhere: true });
  return (
    <label class="field">
      Folder
      <input
        list="folders"
        required
        spellcheck={false}
        autocapitalize="off"
        value={folder}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <datalist id="folders">
        {[...new Set(trees.map((tree) => tree.folder))].map((each) => (
          <option key={each} value={each} />
        ))}
      </datalist>
    </label>
  );
}
