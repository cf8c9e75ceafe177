#!/bin/sh
# Starts the binary for this processor. A manifest can choose only by system, and Claude Desktop
# may unpack a bundle without execute bits.
case $(uname -m) in
  x86_64 | amd64) processor=amd64 ;;
  aarch64 | arm64) processor=arm64 ;;
  *) processor=$(uname -m) ;;
esac
binary=$(dirname "$0")/$processor/souz-mcp
if ! [ -f "$binary" ]; then
  echo "This bundle has no souz-mcp for the processor $processor." >&2
  exit 1
fi
[ -x "$binary" ] || chmod +x "$binary"
exec "$binary" "$@"
