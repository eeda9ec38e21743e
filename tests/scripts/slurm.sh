#!/usr/bin/env bash
# Runs a small study through profiles/slurm on a real one-node Slurm, and compares it with a local run.
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail

if [[ ${1:-} != inside ]]; then
  for program in slurmctld slurmd sbatch munged ip unshare; do
    command -v $program >/dev/null || {
      echo "$program is missing: apt-get install slurmctld slurmd slurm-client munge iproute2"
      exit 1
    }
  done
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  # Its own mounts, network and processes: the machine's Slurm is out of sight, and all ends with us.
  unshare --uts --mount --net --pid --fork --kill-child --mount-proc "$0" inside "$scratch"
  exit
fi

scratch=$2
checkout=$(cd "$(dirname "$0")/../.." && pwd)
host=localhost
hostname $host # in this namespace only; the real name may not resolve without a network
cd "$scratch"
chmod 755 .
mkdir etc state spool
ip link set lo up
ip address add 127.0.0.2/8 dev lo # the resolver gives no IPv4 answer while 127.0.0.1 is the only address
mount --bind etc /etc/slurm # the executor plugin drops SLURM_CONF, so the path must be the usual one

mungekey --create --keyfile "$scratch/munge.key"
munged --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
  --pid-file "$scratch/munge.pid" --log-file "$scratch/munge.log" --seed-file "$scratch/munge.seed"
cat >etc/slurm.conf <<CONF
ClusterName=wearsift
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MinJobAge=3600
MpiDefault=none
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd.log
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
slurmctld
slurmd -N "$host"
timeout 60 sh -c 'until sinfo --noheader --format %t 2>/dev/null | grep -qx idle; do sleep 0.5; done' || {
  tail slurmctld.log slurmd.log
  exit 1
}

cat >study.yaml <<STUDY
datasets: [sim-machines]
methods: [ae, srr]
trials: 3
STUDY
study=(snakemake all --snakefile "$checkout/Snakefile" --configfile study.yaml)
"${study[@]}" --cores 2 --config results=local >local.log 2>&1 || { tail -n 40 local.log; exit 1; }
timeout 900 "${study[@]}" --profile "$checkout/profiles/slurm" --config results=slurm \
  --slurm-status-command squeue --slurm-no-account --slurm-init-seconds-before-status-checks 2 \
  --seconds-between-status-checks 2 >slurm.log 2>&1 || {
  tail -n 40 slurm.log slurmctld.log slurmd.log
  exit 1
}

squeue --noheader --states all --format %M >seconds
python - <<'CHECK'
import re
from pathlib import Path

import pandas as pd

files = [path.relative_to("local") for path in Path("local").glob("*/*/*/fold*/*.parquet")]
assert files
for file in files:
    pd.testing.assert_frame_equal(*(pd.read_parquet(side / file) for side in ("local", "slurm")), check_exact=True)
assert Path("slurm/report.html").exists()
assert len(list(Path("slurm/units").rglob("*.json"))) == 6

work = [float(s) for log in Path("slurm/logs").rglob("*.log") for s in re.findall(r"done in (\S+) s", log.read_text())]
held = pd.to_timedelta(["0:" + line for line in Path("seconds").read_text().split()]).total_seconds()
print(f"{len(files)} score files equal a local run's; {len(work)} jobs took {len(held)} submissions")
print(f"overhead: {(sum(held) - sum(work)) / len(held):.1f} s a submission, {(sum(held) - sum(work)) / len(work):.2f} s a job")
CHECK
