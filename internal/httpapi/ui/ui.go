// Package ui serves the dashboard. Its pages, in assets, are plain ES modules
// with no build step, and know the server only through its HTTP API.
//
// main.js starts the app. lib has its workings, parts what several pages show,
// and pages a module for each page. types describes the API's answers to tsc.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

// Path is where the dashboard is served.
const Path = "/ui/"

const assetsPath = Path + "assets/"

// policy lets a page load from and talk to its own server alone, and makes
// the browser refuse any attempt to turn a string into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed assets
var assets embed.FS

// The machine's own table of types may be wrong, and browsers refuse a module with the wrong one.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".json": "application/json",
	".svg":  "image/svg+xml",
}

// Settings is what the dashboard must know before it has a token. Anyone can read it.
type Settings struct {
	NeedsToken bool
}

// Claims reports whether a path is the dashboard's.
func Claims(urlPath string) bool { return urlPath == "/" || strings.HasPrefix(urlPath+"/", Path) }

type handler struct{ settings []byte }

// New returns the handler for the paths that Claims.
func New(settings Settings) http.Handler {
	encoded, _ := json.Marshal(settings) // A struct of plain fields always can be.
	return handler{encoded}
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "same-origin")
	name, isAsset := strings.CutPrefix(r.URL.Path, assetsPath)
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "this is the dashboard, which takes GET: the API is under /v1/", http.StatusMethodNotAllowed)
	case !strings.HasPrefix(r.URL.Path, Path):
		target := *r.URL
		target.Scheme, target.Host, target.Path = "", "", Path
		http.Redirect(w, r, target.String(), http.StatusFound)
	case !isAsset:
		// Every page is this one file, and its script reads the path.
		serveAsset(w, r, "index.html")
	case name == "settings.json":
		serve(w, r, name, h.settings)
	default:
		serveAsset(w, r, name)
	}
}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(assets, "assets/"+name)
	if err != nil {
		http.Error(w, "the dashboard has no such file: reload the page", http.StatusNotFound)
		return
	}
	serve(w, r, name, content)
}

// serve has the browser ask each time whether its copy is current, so that an upgrade shows on the next load.
func serve(w http.ResponseWriter, r *http.Request, name string, content []byte) {
	digest := sha256.Sum256(content)
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, digest[:12]))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
