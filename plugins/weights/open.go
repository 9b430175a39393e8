package weights

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/plugins/internal/codec"
	"github.com/usher/usher/plugins/weights/weightspb"
)

// Open runs a weight inside this process, for its tests. config is the HCL of
// its block, without the braces or the weight attribute. Requests and answers
// are encoded and checked exactly as they are between usher and a plugin.
func Open(weight Weight, config string, options ...Option) (*Client, error) {
	conn := inProcess{server: newServer(weight, options)}
	return Connect(context.Background(), conn, Config{File: "config", Line: 1, Body: []byte(config)})
}

// inProcess is a gRPC connection with the encoding but without the transport.
type inProcess struct {
	grpc.ClientConnInterface
	server *server
}

func (c inProcess) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	service := weightspb.Weight_ServiceDesc
	i := slices.IndexFunc(service.Methods, func(m grpc.MethodDesc) bool {
		return method == "/"+service.ServiceName+"/"+m.MethodName
	})
	response, err := service.Methods[i].Handler(c.server, ctx, func(into any) error { return transcode(request, into) }, nil)
	if err != nil {
		return errors.New(status.Convert(err).Message())
	}
	return transcode(response, reply)
}

func transcode(from, into any) error {
	data, err := codec.Proto.Marshal(from)
	if err != nil {
		return err
	}
	defer data.Free()
	return codec.Proto.Unmarshal(data, into)
}
