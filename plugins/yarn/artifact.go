package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// artifact is an artifact block, as a NodeManager can download it.
type artifact struct {
	source *url.URL
	// destination is a folder, or with asFile the file itself.
	destination string
	asFile      bool
	unpack      bool
	// modified is the source's time in milliseconds, which YARN insists on.
	modified       *int64
	hash, checksum string
}

var (
	archiveName  = regexp.MustCompile(`(?i)\.(zip|tar|tgz|tar\.gz)$`)
	checksumForm = regexp.MustCompile(`^(md5|sha1|sha256|sha512):([0-9a-fA-F]+)$`)
	// Hadoop can download from these without being set up for it, or commonly is.
	schemes = []string{"http", "https", "file", "hdfs", "viewfs", "webhdfs", "s3a", "gs", "abfs", "abfss", "ofs"}
)

// fetchArtifacts returns the local resources for the artifacts, and adds the
// lines that copy each from the node's cache to where the task wants it.
func (s *script) fetchArtifacts(blocks []*allocator.Artifact, env *workload.Env, allocationID string) (map[string]*protocol.LocalResource, error) {
	resources := map[string]*protocol.LocalResource{}
	for i, block := range blocks {
		a, err := readArtifact(block, env, s.later("root")+"/")
		if err != nil {
			return nil, fmt.Errorf("artifact %d: %w", i+1, err)
		}
		link := fmt.Sprintf(".usher-artifact-%d", i)
		resources[link] = a.resource(allocationID)
		s.place(a, link)
	}
	return resources, nil
}

func readArtifact(block *allocator.Artifact, env *workload.Env, root string) (*artifact, error) {
	if len(block.Headers) > 0 || block.Insecure {
		return nil, errors.New("YARN does the download, and takes neither headers nor insecure")
	}
	source, err := url.Parse(env.Interpolate(block.Source))
	if err != nil || !slices.Contains(schemes, source.Scheme) || source.Opaque != "" {
		return nil, fmt.Errorf("source must be a URL that starts with one of %s", strings.Join(schemes, ", "))
	}
	// YARN pastes the name into a shell script.
	name := path.Base(source.Path)
	if name == "." || name == "/" || name == ".." || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune("\"$`\\:", r) }) {
		return nil, errors.New("source must end in the name of a file, with none of \" $ ` \\ : in it")
	}

	a := &artifact{
		source:      source,
		destination: strings.TrimPrefix(cmp.Or(env.Interpolate(block.Destination), "local"), root),
		asFile:      env.Interpolate(block.Mode) == "file",
		unpack:      archiveName.MatchString(name),
	}
	if !filepath.IsLocal(a.destination) || strings.ContainsRune(a.destination, 0) {
		return nil, errors.New("destination must be a path within the task's folder")
	}
	options := maps.Clone(source.Query())
	for key, value := range block.Options {
		options.Set(key, env.Interpolate(value))
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if err := a.setOption(key, options.Get(key)); err != nil {
			return nil, err
		}
	}
	if a.asFile && a.unpack {
		return nil, errors.New(`mode "file" needs options { archive = false } when the source is an archive`)
	}
	return a, a.findTime()
}

func (a *artifact) setOption(key, value string) error {
	switch key {
	case "archive":
		if value != "false" {
			return errors.New("option archive can only be false: an archive is known by ending in .zip, .tar, .tgz or .tar.gz")
		}
		a.unpack = false
	case "checksum":
		match := checksumForm.FindStringSubmatch(value)
		if match == nil {
			return errors.New(`option checksum must be like "sha256:HEX", with md5, sha1, sha256 or sha512`)
		}
		a.hash, a.checksum = match[1], match[2]
	case "timestamp":
		modified, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return errors.New("option timestamp must be in milliseconds since 1970")
		}
		a.modified = &modified
	default:
		return fmt.Errorf("YARN can pass on neither options nor a query, so %q cannot be honoured; usher itself takes archive, checksum and timestamp", key)
	}
	return nil
}

func (a *artifact) overHTTP() bool { return strings.HasPrefix(a.source.Scheme, "http") }

func (a *artifact) findTime() error {
	switch {
	case a.overHTTP():
		a.modified = new(int64) // Hadoop dates whatever it gets over HTTP at 0.
	case a.modified != nil:
	case a.source.Scheme == "file":
		info, err := os.Stat(a.source.Path)
		if err != nil {
			return fmt.Errorf("a file source must be visible to usher's servers as well as to the nodes, or have options { timestamp = MILLISECONDS }: %w", err)
		}
		a.modified = new(info.ModTime().UnixMilli())
	default:
		return errors.New("YARN needs the source's time: set options { timestamp = N } to what `hadoop fs -stat %Y URL` prints")
	}
	return nil
}

func (a *artifact) resource(allocationID string) *protocol.LocalResource {
	port, _ := strconv.ParseInt(cmp.Or(a.source.Port(), "-1"), 10, 32)
	resource := &protocol.LocalResource{
		Url: &protocol.URL{
			Scheme: a.source.Scheme, Host: a.source.Hostname(), Port: int32(port), Path: a.source.Path, UserInfo: a.source.User.String(),
		},
		Modified: *a.modified,
		Type:     protocol.LocalResource_TYPE_FILE,
		// Unlike the application's cache, the user's is cleaned while the application lives.
		Visibility: protocol.LocalResource_VISIBILITY_PRIVATE,
	}
	if a.unpack && a.checksum == "" {
		resource.Type = protocol.LocalResource_TYPE_ARCHIVE
	}
	if a.overHTTP() {
		// With no time to go by, the node would serve its first download forever.
		resource.Pattern = allocationID
	}
	return resource
}

func (s *script) place(a *artifact, link string) {
	name := path.Base(a.source.Path)
	if a.checksum != "" {
		s.line("echo %s | %s -c >/dev/null 2>&1 || { echo %s >&2; exit 1; }",
			a.checksum+"  "+link, a.hash+"sum", "usher: artifact "+name+" does not match its checksum")
	}
	target := "./" + path.Clean(a.destination)
	if a.asFile {
		target, name = path.Split(target)
	}
	s.line("mkdir -p %s", target)
	switch {
	case !a.unpack:
		s.line("cp -RL %[1]s %[2]s; chmod -R u+w %[2]s", link, target+"/"+name)
	case a.checksum == "":
		s.line("cp -R %s %[2]s; chmod -R u+w %[2]s", link+"/.", target)
	// An archive that is to be checked has to arrive in one piece.
	case strings.EqualFold(path.Ext(name), ".zip"):
		s.line("unzip -qo %s -d %s", link, target)
	default:
		s.line("tar -xf %s -C %s", link, target)
	}
}
