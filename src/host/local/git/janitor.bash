# Removes the locks that a killed git has left, which would stop the user's own, and puts back the objects that were
# deleted. It starts work when its input closes, so it does that too if the daemon dies.
# Arguments: the working tree, its git folder, the common one, and a scratch folder.
root=$1 own=$2 common=$3 scratch=$4
# `object-links.ts` makes this.
links=$common/objects/info/coppice-links-$$

locks() {
  find "$own" "$common" -maxdepth 1 -name '*.lock' -newer "$scratch/facts" "$@"
  find "$common/refs" "$common/reftable" -name '*.lock' -newer "$scratch/facts" "$@"
}

# Git works from the top of its tree, and does not keep a lock open while a hook or an editor runs.
is_git_running() {
  local tops=("$root" "$common/..") process name top link
  for link in "$common"/worktrees/*/gitdir; do read -r top <"$link" && tops+=("${top%/.git}"); done
  for top in "${tops[@]}"; do
    [[ -d /proc/self ]] || { [[ $(lsof -t -a -c git -d cwd -- "$top") ]] && return; }
    for process in /proc/[0-9]*; do
      [[ $process/cwd -ef $top ]] && read -r name <"$process/comm" && [[ $name == git ]] && return
    done
  done
  return 1
}

# With no line, the daemon has died, and the command may outlast it for a moment.
read -r || sleep 0.7
if [[ $(locks) ]]; then
  # Other programs hold a lock only for an instant.
  sleep 0.1
  is_git_running || locks -delete
fi

restore_objects() {
  local name folder link object
  shopt -s nullglob
  for name in {{0..9},{a..f}}{{0..9},{a..f}} pack; do
    folder=$common/objects/$name
    [[ -d $folder && ! -L $folder && $folder -ot $links ]] && continue
    for link in "$links/$name"-*; do
      object=$folder/${link#"$links/$name"-}
      [[ $object -ef $link ]] && continue
      [[ -d $folder && ! -L $folder ]] || { rm -f "$folder" && mkdir "$folder"; } || continue
      rm -rf "$object" && ln "$link" "$object"
    done
  done
}

# A repack rewrites this list, which no sandbox can. So the objects have gone into a pack of the user's making.
[[ ! -d $links || $common/objects/info/packs -nt $links ]] || restore_objects
rm -rf "$scratch" "$links"
# A power cut leaves the links of a janitor that is no more.
for links in "$common"/objects/info/coppice-links-*; do
  [[ -O $links ]] && ! kill -0 "${links##*-}" && rm -rf "$links"
done
