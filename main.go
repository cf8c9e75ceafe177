// Command souz-mcp serves souz.ai's catalog, routing, chat and jobs as MCP tools.
package main

import "souz-mcp/internal/cli"

// release is set at link time by task dist and the Dockerfile.
var release string

func main() { cli.Main(release) }
