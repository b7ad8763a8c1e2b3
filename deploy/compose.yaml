# CORPUS=/data/audio OUT=/data/results OWNER="$(id -u):$(id -g)" \
#     docker compose -f deploy/compose.yaml up --exit-code-from run
#
# Every service shares the scheduler's network namespace and listens on its loopback, so
# neither another container nor another user of the host can connect.
x-common: &common
  image: gfmdask
  pull_policy: never
  user: ${OWNER:?set OWNER to the user and group ids that own OUT}
  volumes:
    - ${CORPUS:?set CORPUS to the folder of audio}:/corpus:ro
    - ${OUT:?set OUT to the folder for the store}:/out
    - kernels:/var/cache/gfmdask

services:
  scheduler:
    <<: *common
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    network_mode: none
    command: dask scheduler --host 127.0.0.1 --dashboard-address 127.0.0.1:8787

  workers:
    <<: *common
    network_mode: service:scheduler
    command: >-
      dask worker tcp://127.0.0.1:8786 --nworkers ${WORKERS:-4} --nthreads 1
      --host 127.0.0.1 --dashboard-address 127.0.0.1:0 --memory-limit 0

  run:
    <<: *common
    network_mode: service:scheduler
    command: >-
      gfmdask run /corpus /out/corpus.zarr --scheduler tcp://127.0.0.1:8786
      --performance-report /out/performance.html

volumes:
  kernels:
