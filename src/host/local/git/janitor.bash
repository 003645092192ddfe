# Removes the locks that a killed git has left, which would stop the user's own, and puts back the objects that were
# deleted. It starts work when its input closes, so it does that too if the daemon dies.
# Arguments: the working tree, its git folder, the common one, a scratch folder, and that of `object-links.ts`.
root=$1 own=$2 common=$3 scratch=$4 links=$5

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
shopt -s nullglob
cd "$links" && for link in *; do
  folder=$common/objects/${link%%-*} object=$common/objects/${link/-//}
  [[ $object -ef $link ]] && continue
  [[ -d $folder && ! -L $folder ]] || { rm -f "$folder" && mkdir "$folder"; } || continue
  rm -rf "$object" && ln "$link" "$object"
done
rm -rf "$scratch" "$links"
