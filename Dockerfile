# Two targets: `cpu`, the default, and `cuda`.
FROM python:3.11-slim-trixie AS base

# Redis is for `serve` and `demo`, which start a store of their own.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data crowdwatch \
    && install -d -m 700 -o crowdwatch -g crowdwatch /data
RUN pip install --no-cache-dir uv==0.14.0

ENV UV_PROJECT_ENVIRONMENT=/app/venv \
    UV_PYTHON_DOWNLOADS=never \
    UV_LINK_MODE=copy \
    UV_COMPILE_BYTECODE=1
WORKDIR /app
COPY pyproject.toml uv.lock ./
RUN --mount=type=cache,target=/root/.cache/uv \
    uv sync --locked --no-dev --no-install-project

ENV PATH=/app/venv/bin:$PATH \
    HOME=/data \
    CROWDWATCH_DATA_DIR=/data \
    CROWDWATCH_HOST=0.0.0.0 \
    CROWDWATCH_PORT=8000 \
    CROWDWATCH_WORKER_PORT=8000
COPY deploy/healthcheck.py ./
RUN chmod 644 healthcheck.py
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=120s \
    CMD ["python", "/app/healthcheck.py"]
ENTRYPOINT ["crowdwatch"]
CMD ["serve"]


# CUDA and cuDNN come as wheels, in the versions that the locked onnxruntime-gpu asks for.
FROM base AS cuda
RUN --mount=type=cache,target=/root/.cache/uv \
    uv sync --locked --no-dev --no-install-project --extra cuda
COPY . source/
RUN --mount=type=cache,target=/root/.cache/uv \
    uv sync --locked --no-dev --no-editable --extra cuda --project source \
    --reinstall-package crowdwatch
# `video` is NVDEC. With `cuda` stated, a missing GPU is an error, not a slow worker.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video \
    CROWDWATCH_DEVICE=cuda
USER 10001:10001


FROM base AS cpu
COPY . source/
# uv would otherwise reuse its cached wheel for as long as pyproject.toml is unchanged.
RUN --mount=type=cache,target=/root/.cache/uv \
    uv sync --locked --no-dev --no-editable --project source --reinstall-package crowdwatch
USER 10001:10001
