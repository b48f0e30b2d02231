# From the repository's root:
#   docker build -f deploy/Dockerfile -t fogplan:cpu .
#   docker build -f deploy/Dockerfile -t fogplan:cuda --build-arg TORCH=cuda .
ARG TORCH=cpu

FROM python:3.11-slim AS base
ENV PATH=/opt/fogplan/bin:$PATH

FROM base AS tools
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
COPY constraints.txt /source/
RUN python -m venv /opt/fogplan

FROM tools AS torch-cpu
RUN pip install --no-deps torch --index-url https://download.pytorch.org/whl/cpu

# On Linux, the default wheel brings its own CUDA libraries.
FROM tools AS torch-cuda
RUN pip install torch

FROM torch-${TORCH} AS build
COPY . /source
# The torch extra keeps the build that is there, and brings what it depends on.
RUN pip install "/source[datasets,plots,torch]"

FROM base
RUN useradd --uid 10001 --user-group --no-create-home fogplan \
    && install -d -o fogplan -g fogplan /var/cache/fogplan
COPY --from=build /opt/fogplan /opt/fogplan
ENV NUMBA_CACHE_DIR=/var/cache/fogplan HOME=/tmp
USER 10001:10001
# Fills the kernel cache for this kind of CPU. On another, the first start compiles again.
RUN fogplan run MiniGrid-DoorKey-8x8-v0
# A published port cannot reach loopback. Without TLS or leave to do without it, `serve` says so and stops.
ENV FOGPLAN_LISTEN=0.0.0.0:50051
EXPOSE 50051
ENTRYPOINT ["fogplan"]
CMD ["serve"]
