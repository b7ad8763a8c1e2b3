#!/bin/bash
#SBATCH --job-name=gfmdask
#SBATCH --array=1-16
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1500M
#SBATCH --time=12:00:00
#SBATCH --requeue
#
# With gfmdask's environment active: sbatch deploy/slurm-array.sh CORPUS FOLDER [options of run]
# Each task takes a fixed part of the corpus into a store of its own, and 'FOLDER/*.zarr' reads them
# as one. The tasks do not talk to each other. To finish those that stopped, submit it all again, or
# only some of them, as with: SHARDS=16 sbatch --array=3,7 deploy/slurm-array.sh CORPUS FOLDER
set -euo pipefail

corpus=$1 folder=$2
shift 2
shards=${SHARDS:-$SLURM_ARRAY_TASK_COUNT}
if [ -z "${SHARDS:-}" ] && [ $((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1)) != "$shards" ]; then
    echo "This array has gaps, so set SHARDS to the number of all the shards." >&2
    exit 2
fi
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

exec gfmdask run "$corpus" "$folder/part-$SLURM_ARRAY_TASK_ID.zarr" \
    --shard "$SLURM_ARRAY_TASK_ID/$shards" --workers "${SLURM_CPUS_PER_TASK:-1}" "$@"
