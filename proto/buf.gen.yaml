# Paths are relative to the project's root, where go generate runs buf.
version: v2
inputs:
  - directory: proto
plugins:
  - local: [go, tool, -modfile=.tools/buf/go.mod, protoc-gen-go]
    out: .
    opt: module=souz-mcp
  - local: [go, tool, -modfile=.tools/buf/go.mod, protoc-gen-go-grpc]
    out: .
    opt: module=souz-mcp
