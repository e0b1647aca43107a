FROM python:3.13-slim AS build
COPY . /src
# uv takes our packages from the checkout, and all others at the versions that pyproject.toml pins.
RUN pip install --no-cache-dir uv==0.14.0 \
    && UV_PROJECT_ENVIRONMENT=/opt/skills uv sync --project /src --python python3 --no-dev --no-editable --compile-bytecode

FROM python:3.13-slim
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home skills && install -d -o skills /srv/skills
COPY --from=build /opt/skills /opt/skills
ENV PATH=/opt/skills/bin:$PATH
USER 10001
WORKDIR /srv/skills
EXPOSE 8000
HEALTHCHECK --start-period=30s --timeout=5s CMD ["python", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=4); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["skctl"]
CMD ["serve", "--host", "0.0.0.0"]
