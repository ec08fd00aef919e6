# machine                   lists the machines that are up
# machine ID [COMMAND...]   runs a command, or a shell, in one
[ $# -gt 0 ] || exec ls "$pids"
[ -f "$pids/$1" ] || { echo "no machine $1 is up; \`machine\` lists those that are" >&2; exit 1; }
read -r pid <"$pids/$1"
shift
[ $# -gt 0 ] || set -- bash
exec nsenter --target "$pid" --mount --uts --ipc --net --pid --cgroup \
  /usr/bin/env -i $environment TERM="${TERM:-dumb}" "$@"
