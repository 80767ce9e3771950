# See docs/install.md.
FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags '-s -w' -o /out/ ./cmd/... && mkdir /state

# Built with --target hub. Off loopback it needs AGENTAPI_TLS_CERT and AGENTAPI_TLS_KEY.
FROM scratch AS hub
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/agentapi-hub /usr/local/bin/agentapi-hub
COPY --from=build --chown=1000:1000 /state /state
USER 1000:1000
ENV XDG_STATE_HOME=/state AGENTAPI_BIND=0.0.0.0
VOLUME /state
EXPOSE 3285 4222
ENTRYPOINT ["/usr/local/bin/agentapi-hub"]

# Most agents need Node.js, a shell and git.
FROM node:24-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o node -g node /workspace
# The npm packages of the agents to install, separated by spaces.
ARG AGENTS=""
RUN if [ -n "$AGENTS" ]; then npm install --global $AGENTS && npm cache clean --force; fi
COPY --from=build /out/agentapi /usr/local/bin/agentapi

# This is the user "node". Kubernetes can tell only from a number that it is not root.
USER 1000:1000
WORKDIR /workspace
# A published port does not reach loopback. With this bind and no token set, the server makes one.
ENV HOME=/home/node AGENTAPI_BIND=0.0.0.0
VOLUME /home/node
EXPOSE 3284
HEALTHCHECK CMD ["sh", "-c", "curl -fsS --noproxy '*' -o /dev/null http://127.0.0.1:${AGENTAPI_PORT:-3284}/health"]
# tini collects the orphans that agents leave.
ENTRYPOINT ["tini", "--", "agentapi"]
CMD ["server"]
