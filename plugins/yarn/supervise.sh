# Runs .usher-launch in a YARN container, whose log folder is $1.
logs=$1
keep=${USHER_LOG_RETENTION:-0}
unset USHER_LOG_RETENTION

# Sets number from the first line of a file, or fails.
read_number() { [[ -f $1 ]] && read -r number <"$1" && [[ $number =~ ^[0-9]+$ ]]; }

# LOCAL_DIRS leaves out a disk that is full, so the process is looked for too.
running() {
  local work
  for work in "${works[@]}"; do
    [[ -d $work/${1##*/} ]] && return
  done
  read_number "$1/usher-record" && [[ -d /proc/$number ]]
}

# Deletes, from a log folder of the application, the containers that were seen to
# have ended $keep seconds ago. YARN would wait for the application to end.
sweep() {
  local container
  read_number "$1/.usher-swept" && ((now >= number && now - number < keep / 10)) && return
  echo "$now" >"$1/.usher-swept"
  for container in "$1"/container_*/; do
    container=${container%/}
    if running "$container"; then
      rm -f -- "$container/usher-ended"
    elif ! read_number "$container/usher-ended"; then
      echo "$now" >"$container/usher-ended"
    elif ((now - number >= keep)); then
      rm -rf -- "$container"
    fi
  done
}

echo $$ >"$logs/usher-record"

# In a process group of its own, the sweep neither delays the task nor ends with it.
((keep > 0)) && (
  set -m
  {
    now=$(date +%s)
    IFS=, read -r -a works <<<"$LOCAL_DIRS"
    IFS=, read -r -a folders <<<"$LOG_DIRS"
    for folder in "${folders[@]}"; do
      [[ $folder == */application_*/container_* ]] && sweep "${folder%/*}"
    done
  } &
) </dev/null >/dev/null 2>&1

# Without setsid, as on macOS, YARN signals only this process and not its group.
command -v setsid >/dev/null || exec /bin/bash .usher-launch

# The exit code of a task that was signalled is no result. The redirections keep
# this shell's remarks on signals out of the task's stderr.
signalled=
trap signalled=1 HUP INT QUIT TERM USR1 USR2 ALRM
{ /bin/bash .usher-launch 2>&3 3>&-; } 3>&2 2>/dev/null
status=$?
[[ $signalled ]] || echo "$status" >>"$logs/usher-record"
exit "$status"
