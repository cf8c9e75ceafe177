# This file has never been built: no container engine was at hand.
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=${VERSION}" -o /souz-mcp .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /souz-mcp /souz-mcp
USER 65532:65532
ENV SOUZ_MCP_LISTEN=:8080
EXPOSE 8080
ENTRYPOINT ["/souz-mcp"]
CMD ["serve"]
