package agent

import (
	"io"
	"log"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/grpclog"

	"github.com/usher/usher/internal/agent/config"
)

func newLogger(settings *config.Config, output io.Writer) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Output: output, Level: hclog.LevelFromString(settings.LogLevel), JSONFormat: settings.LogJSON})
}

// captureLibraryLogs takes over the two logs that belong to the process: the
// standard one, where the statsd sinks complain, and gRPC's.
func captureLibraryLogs(logger hclog.Logger) {
	log.SetFlags(0)
	log.SetOutput(logger.StandardWriter(&hclog.StandardLoggerOptions{InferLevels: true}))
	grpcErrors := logger.Named("grpc").StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Error})
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, grpcErrors))
}
