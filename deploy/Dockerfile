# Build from the project's root:
#   docker build -f deploy/Dockerfile --build-arg REMIT_SOURCE_COMMIT=$(git rev-parse HEAD) -t remit .
FROM python:3.11-slim-bookworm AS build
ARG REMIT_SOURCE_COMMIT=""
WORKDIR /src
COPY pyproject.toml hatch_build.py constraints.txt README.md LICENSE ./
COPY controller controller
COPY example-repo example-repo
COPY catalogue catalogue
RUN python -m venv /opt/remit \
    && /opt/remit/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres,traces]"

FROM python:3.11-slim-bookworm
# ssh and ssh-keygen refuse to run for a user who has no name. tini reaps what git and MCP servers leave behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/remit remit
COPY --from=build /opt/remit /opt/remit
ENV PATH=/opt/remit/bin:$PATH
USER 10001:10001
WORKDIR /var/lib/remit
VOLUME /var/lib/remit
EXPOSE 8700
ENTRYPOINT ["tini", "--", "remit"]
CMD ["--help"]
