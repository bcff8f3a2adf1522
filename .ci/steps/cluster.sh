#!/usr/bin/env bash
# A study on two real Slurm workers, one of them killed in the middle of a batch; and a full disk.
# Both need root. The cluster lives in namespaces of its own, and dies with this script.
set -euo pipefail
source .ci/lib.sh

if [ $# = 0 ]; then
    install_packages slurmctld slurmd slurm-client munge iproute2
    tests=$(cargo test "${cargo_flags[@]}" --test cli --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))$/\1/p')
    some_tests "$tests" --ignored a_full_disk
    exec unshare --net --pid --fork --kill-child --mount-proc bash "$0" "$tests"
fi

ip link set lo up
# The resolver returns nothing on a host whose only address is a loopback one.
ip address add 10.9.9.1/32 dev lo
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod 755 "$state"
host=$(hostname -s)
export SLURM_CONF=$state/slurm.conf KILL_WORKER=$state/kill-worker

cat > "$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
SlurmdTimeout=10
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_interval=1
CONF
for number in 1 2; do
    mkdir "$state/node$number"
    echo "NodeName=node$number NodeHostname=$host NodeAddr=127.0.0.1 Port=1700$number" >> "$SLURM_CONF"
done
echo "PartitionName=all Nodes=ALL Default=YES State=UP" >> "$SLURM_CONF"

mungekey --create --keyfile "$state/munge.key"
munged --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munge.pid" \
    --seed-file "$state/munge.seed" --log-file "$state/munge.log"
slurmctld -D 2> "$state/controller.log" &
slurmd -D -N node1 2> "$state/node1.log" &
# In a process namespace, so that killing it takes its jobs along, as losing a machine would.
unshare --pid --fork --kill-child --mount-proc slurmd -D -N node2 2> "$state/node2.log" &
printf '#!/usr/bin/env bash\nkill -9 %s\n' $! > "$KILL_WORKER"
chmod +x "$KILL_WORKER"

for _ in $(seq 60); do
    [ "$(sinfo --noheader --Node --states idle --responding 2>/dev/null | wc -l)" = 2 ] && break
    sleep 1
done
some_tests timeout 300 "$1" --ignored a_slurm_worker || { tail -n 30 "$state"/*.log; exit 1; }
