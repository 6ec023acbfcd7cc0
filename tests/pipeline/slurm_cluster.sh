#!/usr/bin/env bash
# A one-node Slurm on loopback, for the tests: `start` or `stop` it, as root.
# It needs Debian's slurm-wlm and munge, and leaves any other Slurm set-up alone.
set -euo pipefail

# Snakemake's plugin drops SLURM_CONF inside jobs, so the file must be at the default place.
conf=/etc/slurm/slurm.conf
state=/var/tmp/scibflow-slurm
mark="# Written by scibflow's tests"

if [ -e "$conf" ] && ! grep -qxF "$mark" "$conf"; then
  echo "$conf belongs to another Slurm set-up, and was left as it is." >&2
  exit 3
fi
if [ ! -e "$conf" ] && pidof slurmctld slurmd >/dev/null; then
  echo "Another Slurm is running, and was left as it is." >&2
  exit 3
fi

stop() {
  [ -e "$conf" ] || return 0
  timeout 5 scancel --partition=test 2>/dev/null || true
  for daemon in slurmd slurmctld munged; do
    pkill -x "$daemon" -F "$state/$daemon.pid" 2>/dev/null || continue
    while pgrep -x "$daemon" -F "$state/$daemon.pid" -r R,S,D >/dev/null 2>&1; do sleep 0.2; done
  done
  rm -rf "$conf" "$state"
}

start() {
  stop
  mkdir -p "$(dirname "$conf")"
  mkdir -m 755 "$state" "$state/controller" "$state/node"
  host=$(hostname -s)
  memory=$(awk '/MemTotal/ {print int($2 / 1024 * 0.9)}' /proc/meminfo)
  cat >"$conf" <<CONF
$mark
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill,UsePss
KillWait=5
MinJobAge=3600
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=$memory
PartitionName=test Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
  mungekey --create --keyfile "$state/munge.key"
  munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --log-file "$state/munged.log" --seed-file "$state/munge.seed"
  slurmctld
  slurmd
  for _ in $(seq 60); do
    [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ] && return
    sleep 0.5
  done
  tail "$state"/*.log >&2
  exit 1
}

case "${1:-}" in
start | stop) "$1" ;;
*) echo "usage: $0 start|stop" >&2 && exit 2 ;;
esac
