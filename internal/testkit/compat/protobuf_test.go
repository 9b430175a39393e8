package compat

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// protocols lists the messages and services that this binary has of its own:
// the plugins', and those that are stored. Names count as numbers do, since
// they are in the generated code and in the local allocator's claims.
func protocols(*testing.T, source) []string {
	var list protocolList
	for file := range protoregistry.GlobalFiles.RangeFiles {
		// The last two are Hadoop's to define.
		if name := string(file.Package()); !strings.HasPrefix(name, "usher.") || name == "usher.yarn" || name == "usher.yarn.rpc" {
			continue
		}
		list.add(file, "is in Go's %s", file.Options().(*descriptorpb.FileOptions).GetGoPackage())
		list.addTypes(file)
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				m, stream := methods.Get(j), map[bool]string{true: "stream "}
				list.add(m, "(%s%s) returns (%s%s)", stream[m.IsStreamingClient()], m.Input().FullName(), stream[m.IsStreamingServer()], m.Output().FullName())
			}
		}
	}
	return list
}

type protocolList []string

func (l *protocolList) add(d protoreflect.Descriptor, format string, args ...any) {
	*l = append(*l, fmt.Sprint(d.FullName(), " ", fmt.Sprintf(format, args...)))
}

// scope is a file or a message.
type scope interface {
	Messages() protoreflect.MessageDescriptors
	Enums() protoreflect.EnumDescriptors
}

func (l *protocolList) addTypes(s scope) {
	for i := range s.Enums().Len() {
		enum := s.Enums().Get(i)
		for j := range enum.Values().Len() {
			l.add(enum, "has %s = %d", enum.Values().Get(j).Name(), enum.Values().Get(j).Number())
		}
	}
	for i := range s.Messages().Len() {
		message := s.Messages().Get(i)
		l.add(message, "is a message")
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			l.add(field, "= %d, %s", field.Number(), typeOf(field))
		}
		l.addTypes(message)
	}
}

func typeOf(field protoreflect.FieldDescriptor) string {
	name := field.Kind().String()
	if field.Message() != nil {
		name = string(field.Message().FullName())
	} else if field.Enum() != nil {
		name = string(field.Enum().FullName())
	}
	switch {
	case field.Cardinality() == protoreflect.Repeated:
		return "repeated " + name
	case field.HasOptionalKeyword():
		return "optional " + name
	case field.ContainingOneof() != nil:
		return name + " in " + string(field.ContainingOneof().Name())
	}
	return name
}
