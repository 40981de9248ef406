# docker buildx build --platform linux/amd64,linux/arm64 --tag NAME .
#
# The files come from the same make target as those of `make image`, which needs no engine.

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ENV GOTOOLCHAIN=auto
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    make bin/linux_$TARGETARCH/root

FROM scratch
ARG TARGETARCH
LABEL org.opencontainers.image.source=https://github.com/dualstack-agent/node-agent \
      org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /src/bin/linux_$TARGETARCH/root/ /
USER 65532:65532
ENTRYPOINT ["/node-agent"]
