//go:build e2e

package nomad

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// cardsVariable names a folder. With it set, the test binary is a device plugin for Nomad, which
// has no device without one. It offers the cards of pretendCards, and one is unhealthy while
// the folder has a file named after it.
const cardsVariable = "PRETEND_CARDS"

var pretendCards = []struct {
	model  string
	memory uint64
	ids    []string
}{
	{"Small", 8192, []string{"GPU-s1", "GPU-s2"}},
	{"Large", 40960, []string{"GPU-l1", "GPU-l2"}},
}

type devicePlugin struct{ plugin.NetRPCUnsupportedPlugin }

func (devicePlugin) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error { return nil }

func (devicePlugin) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, nil
}

func serveDevicesIfAsked() {
	if os.Getenv(cardsVariable) == "" {
		return
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion: 2, MagicCookieKey: "NOMAD_PLUGIN_MAGIC_COOKIE", MagicCookieValue: os.Getenv("NOMAD_PLUGIN_MAGIC_COOKIE"),
		},
		Plugins: plugin.PluginSet{"device": devicePlugin{}},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.UnknownServiceHandler(answerNomad))...)
		},
	})
	os.Exit(0)
}

// answerNomad writes its few messages by field number, which spares a copy of Nomad's protocol.
func answerNomad(_ any, stream grpc.ServerStream) error {
	request := new(emptypb.Empty)
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	send := func(fields ...[]byte) error {
		reply := new(emptypb.Empty)
		reply.ProtoReflect().SetUnknown(slices.Concat(fields...))
		return stream.SendMsg(reply)
	}
	switch method, _ := grpc.MethodFromServerStream(stream); filepath.Base(method) {
	case "PluginInfo":
		const deviceType = 3
		return send(number(1, deviceType), text(2, "v0.1.0"), text(3, "v0.1.0"), text(4, "cards"))
	case "Fingerprint":
		for last := ""; stream.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			if now := fingerprint(); string(now) != last {
				last = string(now)
				if err := send(now); err != nil {
					return err
				}
			}
		}
	case "Reserve":
		var ids []string
		for rest := request.ProtoReflect().GetUnknown(); len(rest) > 0; {
			id, length := protowire.ConsumeString(rest[1:])
			ids, rest = append(ids, id), rest[1+length:]
		}
		return send(nested(1, nested(1, text(1, "CARDS"), text(2, strings.Join(ids, ",")))))
	case "Stats":
		<-stream.Context().Done()
	}
	return send()
}

func fingerprint() (groups []byte) {
	for _, cards := range pretendCards {
		group := slices.Concat(text(1, "nvidia"), text(2, "gpu"), text(3, cards.model),
			nested(5, text(1, "memory"), nested(2, number(2, cards.memory), text(5, "MiB"))))
		for _, id := range cards.ids {
			_, err := os.Stat(filepath.Join(os.Getenv(cardsVariable), id))
			group = append(group, nested(4, text(1, id), number(2, protowire.EncodeBool(err != nil)))...)
		}
		groups = append(groups, nested(1, group)...)
	}
	return groups
}

func number(field protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), n)
}

func text(field protowire.Number, s string) []byte { return nested(field, []byte(s)) }

func nested(field protowire.Number, fields ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(fields...))
}
