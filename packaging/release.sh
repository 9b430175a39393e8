#!/bin/sh
# Writes a release to dist/, for the platforms given as OS/ARCH, or for all.
set -eu
cd "$(dirname "$0")/.."

all="linux/amd64 linux/arm64 darwin/amd64 darwin/arm64"
PLATFORMS=$(echo "${*:-$all}" | tr , ' ')
for platform in $PLATFORMS; do
  case " $all " in *" $platform "*) ;; *) echo "$platform is not one of: $all" >&2 && exit 1 ;; esac
done
case $PLATFORMS in *linux/*) skip= ;; *) skip=--skip=nfpm ;; esac
command -v goreleaser >/dev/null || { echo "a release needs GoReleaser 2.11 on the PATH" >&2 && exit 1; }

# Override the user's settings that would change the binary. An empty one would not override "go env -w".
export CGO_ENABLED=0 GOFLAGS="-trimpath -mod=readonly" GOAMD64=v1 GOARM64=v8.0 GOFIPS140=off GOWORK=off TZ=UTC
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
COMMIT_TIME=$(git log -1 --format=%cd --date=format-local:%Y-%m-%dT%H:%M:%SZ)
[ -z "$(git status --porcelain)" ] || echo "The checkout has uncommitted changes, so nobody else can repeat this build." >&2

# Only a binary that runs here can print its version and the completion scripts.
work=bin/release
rm -rf dist $work
mkdir -p $work/common/completions $work/common/doc
go build -ldflags="-s -w" -o $work/ . ./packaging/notices
$work/usher completion bash >$work/common/completions/usher.bash
$work/usher completion fish >$work/common/completions/usher.fish
$work/usher completion zsh >$work/common/completions/_usher
git ls-files README.md 'LICEN[CS]E*' 'NOTICE*' | xargs -I % cp % $work/common/doc
NUMBER=$($work/usher version | sed -n 's/^usher //p')
case $NUMBER in
*-dev) BETWEEN_TAGS=$(git log -1 --format=%cd.g%h --abbrev=12 --date=format-local:%Y%m%d%H%M%S) ;;
*) BETWEEN_TAGS= ;;
esac

# As a snapshot, GoReleaser takes the binary's number for the version, and publishes nothing.
export PLATFORMS SOURCE_DATE_EPOCH COMMIT_TIME NUMBER BETWEEN_TAGS
goreleaser release --snapshot --config packaging/goreleaser.yaml $skip
mkdir dist
find $work/out -maxdepth 1 -type f \( -name 'usher_*' -o -name SHA256SUMS \) -exec mv {} dist \;
cat dist/SHA256SUMS
