# From the project's folder: docker build -f deploy/Dockerfile -t gfmdask .
FROM python:3.12-slim

WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY gfmdask gfmdask
# The cache is open to any user id, since a container takes the id that owns the store.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir ".[all]" && install -d -m 1777 /var/cache/gfmdask
ENV NUMBA_CACHE_DIR=/var/cache/gfmdask \
    MPLCONFIGDIR=/var/cache/gfmdask/matplotlib \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1

USER 1000:1000
WORKDIR /tmp
CMD ["gfmdask", "--help"]
