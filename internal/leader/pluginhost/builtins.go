package pluginhost

import (
	"github.com/usher/usher/plugins/kubernetes"
	"github.com/usher/usher/plugins/local"
	"github.com/usher/usher/plugins/nomad"
	"github.com/usher/usher/plugins/weights/age"
	"github.com/usher/usher/plugins/weights/deadline"
	"github.com/usher/usher/plugins/weights/meta"
	"github.com/usher/usher/plugins/weights/runtime"
	"github.com/usher/usher/plugins/weights/size"
	"github.com/usher/usher/plugins/weights/timelimit"
	"github.com/usher/usher/plugins/weights/usage"
	"github.com/usher/usher/plugins/yarn"
	"github.com/usher/usher/plugins/yarnsim"
)

// builtins holds the main function of each plugin that is part of this binary,
// by KIND-NAME.
var builtins = map[string]func(){
	"allocator-kubernetes": kubernetes.Serve,
	"allocator-local":      local.Serve,
	"allocator-nomad":      nomad.Serve,
	"allocator-yarn":       yarn.Serve,
	"allocator-yarnsim":    yarnsim.Serve,
	"weight-age":           age.Serve,
	"weight-deadline":      deadline.Serve,
	"weight-meta":          meta.Serve,
	"weight-runtime":       runtime.Serve,
	"weight-size":          size.Serve,
	"weight-time_limit":    timelimit.Serve,
	"weight-usage":         usage.Serve,
}
