FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/analyst UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy
WORKDIR /source
# Workers cannot write bytecode, so it is compiled here. The libraries come first, to stay cached when the source changes.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --compile-bytecode --no-install-project
COPY README.md LICENSE ./
# src/analyst holds links to src/agent, src/api and src/tools. COPY keeps them, and the build follows them.
COPY src src
RUN uv sync --frozen --no-dev --compile-bytecode --no-editable

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium fontconfig fonts-liberation fonts-noto-cjk tini \
    && rm -rf /var/lib/apt/lists/*
# For hosts that cannot give Chromium its sandbox. It is used only if ANALYST_CHROMIUM names it: see docs/deploy.md.
RUN printf '#!/bin/sh\nexec chromium --no-sandbox "$@"\n' > /usr/local/bin/chromium-unconfined \
    && chmod 755 /usr/local/bin/chromium-unconfined \
    && useradd --create-home --uid 1000 analyst
COPY --from=build /opt/analyst /opt/analyst
ENV PATH=/opt/analyst/bin:$PATH \
    ANALYST_HOME=/home/analyst/data \
    TIKTOKEN_CACHE_DIR=/home/analyst/tiktoken \
    PORT=8000
USER 1000
WORKDIR /home/analyst
# --build-arg READER=1 adds the trained reader (1 GB), as `make setup-reader` does.
ARG READER=
RUN mkdir -p data/runs && analyst setup && if [ -n "$READER" ]; then python -m analyst.api.cli.setup; fi

EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
# tini reaps the processes that a killed browser leaves, and hands SIGTERM to the server, which `exec` makes its child.
ENTRYPOINT ["tini", "-s", "--"]
CMD ["sh", "-c", "exec analyst serve --host 0.0.0.0 --port \"$PORT\""]
