#!/bin/sh
# Rebuilds the SDK's generated messages. Run it from the repository's root.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
protoc --python_out="$scratch" --pyi_out="$scratch" plugins/base/base.proto plugins/weights/weightspb/weights.proto
# protoc lays modules out as the .proto files lie; in the package they are siblings.
for file in $(find "$scratch" -type f); do
	sed 's/^from plugins\.base import/from . import/' "$file" >"sdk/python/src/usher_weights/_proto/$(basename "$file")"
done
