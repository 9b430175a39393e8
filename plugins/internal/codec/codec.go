// Package codec encodes gRPC messages as ordinary protobuf, through their
// generated vtprotobuf methods where they have them, which avoids reflection.
package codec

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// Proto stands in for gRPC's own codec, and the peer cannot tell them apart.
var Proto encoding.CodecV2 = codec{encoding.GetCodecV2(proto.Name)}

type codec struct{ encoding.CodecV2 }

type generated interface {
	MarshalVT() ([]byte, error)
	UnmarshalVT([]byte) error
}

func (c codec) Marshal(value any) (mem.BufferSlice, error) {
	message, ok := value.(generated)
	if !ok {
		return c.CodecV2.Marshal(value)
	}
	data, err := message.MarshalVT()
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (c codec) Unmarshal(data mem.BufferSlice, value any) error {
	message, ok := value.(generated)
	if !ok {
		return c.CodecV2.Unmarshal(data, value)
	}
	buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer buffer.Free()
	return message.UnmarshalVT(buffer.ReadOnlyData())
}
