// Package protocol holds YARN's messages, names and errors, apart from how they
// travel: the same calls go to real Hadoop and to the simulated cluster.
package protocol

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"
)

// Service is one of YARN's RPC interfaces, by its name in Hadoop.
type Service string

// The services that an ApplicationMaster calls.
const (
	ClientService    Service = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"
	SchedulerService Service = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"
	NodeService      Service = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"
	// NodeWebService is reached by HTTP instead.
	NodeWebService Service = "web"
)

// Call is one request and where it goes.
type Call struct {
	Request proto.Message
	// Token authenticates a call to the scheduler or to a node.
	Token *Token
	// Node is the address of the NodeManager, for a call to one.
	Node string
}

// Transport carries calls to a cluster. It is safe for concurrent use.
type Transport interface {
	Do(ctx context.Context, call Call) (proto.Message, error)
}

// Method returns the call's service, its name there, and an empty response.
func (c Call) Method() (Service, string, proto.Message) {
	switch c.Request.(type) {
	case *NewApplicationRequest:
		return ClientService, "getNewApplication", &NewApplicationResponse{}
	case *SubmitRequest:
		return ClientService, "submitApplication", &SubmitResponse{}
	case *ReportRequest:
		return ClientService, "getApplicationReport", &ReportResponse{}
	case *KillRequest:
		return ClientService, "forceKillApplication", &KillResponse{}
	case *NodesRequest:
		return ClientService, "getClusterNodes", &NodesResponse{}
	case *ContainersRequest:
		return ClientService, "getContainers", &ContainersResponse{}
	case *RegisterRequest:
		return SchedulerService, "registerApplicationMaster", &RegisterResponse{}
	case *AllocateRequest:
		return SchedulerService, "allocate", &AllocateResponse{}
	case *StartRequest:
		return NodeService, "startContainers", &StartResponse{}
	case *StopRequest:
		return NodeService, "stopContainers", &StopResponse{}
	case *SignalRequest:
		return NodeService, "signalToContainer", &SignalResponse{}
	case *StatusRequest:
		return NodeService, "getContainerStatuses", &StatusResponse{}
	case *RecordRequest:
		return NodeWebService, "", &RecordResponse{}
	}
	panic(fmt.Sprintf("%T is not a YARN request", c.Request))
}

// NewAsk asks for count containers on any node.
func NewAsk(requestID int64, size *Resource, count int32) *Ask {
	return &Ask{Priority: &Priority{Priority: 1}, Location: "*", Size: size, Count: count, RequestId: requestID}
}

// NewSubmission submits an application whose master runs outside the cluster.
func NewSubmission(application *ApplicationID, name, queue string) *SubmitRequest {
	return &SubmitRequest{Submission: &SubmitRequest_Submission{
		Application:     application,
		Name:            name,
		Queue:           queue,
		Type:            "usher",
		MasterContainer: &LaunchContext{},
		Unmanaged:       true,
		KeepContainers:  true,
	}}
}

// Exit statuses that YARN gives to a container whose process did not end by itself.
const (
	ExitNone            = -1000
	ExitLaunchFailed    = -1
	ExitAborted         = -100
	ExitDisksFailed     = -101
	ExitPreempted       = -102
	ExitVirtualMemory   = -103
	ExitPhysicalMemory  = -104
	ExitStoppedByMaster = -105
	ExitKilledByManager = -106
	ExitExcessLogs      = -109
	// ExitLost is from a NodeManager that has restarted, and finds neither the process nor its exit code.
	ExitLost = 154
)

// Exit returns the exit status, which is ExitNone if no process was started.
func (s *ContainerStatus) Exit() int32 {
	if s.ExitStatus == nil {
		return ExitNone
	}
	return *s.ExitStatus
}
