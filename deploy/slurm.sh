#!/bin/bash
#SBATCH --job-name=gfmdask
#SBATCH --ntasks=16
#SBATCH --mem-per-cpu=2G
#SBATCH --time=12:00:00
#SBATCH --requeue
#
# With gfmdask's environment active: sbatch deploy/slurm.sh CORPUS STORE [options of run]
# The present folder, CORPUS and STORE must be on storage that all nodes share.
set -euo pipefail

# Nodes are shared, so Dask takes connections only from holders of this job's key.
private=$(mktemp -d "$PWD/.gfmdask-tls.XXXXXX")
trap 'jobs -p | xargs -r kill || true; rm -rf "$private"' EXIT
openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=gfmdask \
    -keyout "$private/key.pem" -out "$private/cert.pem" 2>/dev/null
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE="$private/cert.pem"
for role in SCHEDULER WORKER CLIENT; do
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$private/cert.pem"
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$private/key.pem"
done
# Dask's web pages have no login, and even loopback is shared here, so none are served.
export DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES="[]" DASK_DISTRIBUTED__WORKER__HTTP__ROUTES="[]"
no_pages=(--no-dashboard --dashboard-address 127.0.0.1:0)
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

dask scheduler --protocol tls --host "$SLURMD_NODENAME" --port 0 "${no_pages[@]}" \
    --scheduler-file "$private/scheduler.json" &
scheduler=$!
until [ -s "$private/scheduler.json" ]; do
    kill -0 "$scheduler"
    sleep 1
done
address=$(python -c 'import json, sys; print(json.load(sys.stdin)["address"])' \
    <"$private/scheduler.json")

srun dask worker "$address" --nthreads 1 --memory-limit 0 --death-timeout 120 "${no_pages[@]}" &
workers=$!
gfmdask run --scheduler "$address" "$@" &
run=$!

# A run waits for workers for as long as it takes, so it must be told if none can come.
while kill -0 "$run" 2>/dev/null; do
    if ! kill -0 "$workers" 2>/dev/null; then
        echo "srun ended before the run did. Mend what it says above, and submit this again." >&2
        exit 1
    fi
    sleep 1
done
wait "$run"
