# An image of the usher binary, for examples/kubernetes/servers.yaml.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w" -o /out/usr/bin/usher . \
 && go run ./packaging/notices "$TARGETOS" "$TARGETARCH" /out/usr/share/doc/usher/THIRD-PARTY-NOTICES \
 && install -D -m 0644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /out/tmp

FROM scratch
COPY --from=build /out /
USER 65532:65532
EXPOSE 4747 4748
ENTRYPOINT ["/usr/bin/usher"]
