package base

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/usher/usher/plugins/internal/codec"
)

// Kind is a kind of plugin. Its executables are named usher-KIND-NAME.
type Kind string

// The kinds of plugin.
const (
	Weight    Kind = "weight"
	Allocator Kind = "allocator"
)

// MaxMessageSize bounds a gRPC message in either direction, in bytes.
const MaxMessageSize = 64 << 20

// Handshake tells a plugin of this kind that usher launched it. It guards
// against mistakes, and is no protection against a hostile plugin.
func (k Kind) Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{MagicCookieKey: "USHER_PLUGIN", MagicCookieValue: string(k)}
}

// Protocols holds, for each version of a protocol that a plugin speaks, the
// function that registers its gRPC services. The highest version that usher
// also speaks is used.
type Protocols map[int]func(grpc.ServiceRegistrar)

// Serve runs this process as a plugin, and exits when usher stops it or dies.
// Plugins call it through their SDK.
func Serve(kind Kind, protocols Protocols) {
	handshake := kind.Handshake()
	if os.Getenv(handshake.MagicCookieKey) != handshake.MagicCookieValue {
		fmt.Fprintf(os.Stderr, "This is an usher %s plugin. Put it in the server's plugin_dir as usher-%s-NAME, and usher will launch it.\n", kind, kind)
		os.Exit(1)
	}
	go exitWithParent()

	versions := map[int]plugin.PluginSet{}
	for version, register := range protocols {
		versions[version] = plugin.PluginSet{string(kind): services{register: register}}
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig:  handshake,
		VersionedPlugins: versions,
		Logger:           hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, JSONFormat: true}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options,
				grpc.ForceServerCodecV2(codec.Proto),
				grpc.MaxRecvMsgSize(MaxMessageSize), grpc.MaxSendMsgSize(MaxMessageSize),
				// A wide window lets a whole batch through without waiting for credit.
				grpc.InitialWindowSize(4<<20), grpc.InitialConnWindowSize(4<<20))...)
		},
	})
	os.Exit(0)
}

// exitWithParent watches standard input. usher holds the other end of that pipe
// and never writes to it, so it ends exactly when usher does, even by SIGKILL.
func exitWithParent() {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// services is the serving half of a go-plugin plugin. usher needs no client
// half: it takes the bare gRPC connection.
type services struct {
	plugin.NetRPCUnsupportedPlugin
	register func(grpc.ServiceRegistrar)
}

func (s services) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	s.register(server)
	return nil
}

func (services) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}
