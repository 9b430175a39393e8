package protocol

import (
	"fmt"
	"net"
	"regexp"
	"strconv"
)

// EpochShift is where the ResourceManager's epoch begins in a container's ID.
const EpochShift = 40

// Name is the ID as YARN's pages and commands show it.
func (a *ApplicationID) Name() string {
	return fmt.Sprintf("application_%d_%04d", a.GetClusterTimestamp(), a.GetId())
}

// Name is the ID as YARN's pages and commands show it.
func (c *ContainerID) Name() string {
	epoch := ""
	if e := c.GetId() >> EpochShift; e > 0 {
		epoch = fmt.Sprintf("e%02d_", e)
	}
	application := c.GetAttempt().GetApplication()
	return fmt.Sprintf("container_%s%d_%04d_%02d_%06d", epoch,
		application.GetClusterTimestamp(), application.GetId(), c.GetAttempt().GetAttempt(), c.GetId()&(1<<EpochShift-1))
}

var containerName = regexp.MustCompile(`^container_(?:e(\d{1,7})_)?(\d{1,18})_(\d{1,9})_(\d{1,9})_(\d{1,13})$`)

// ParseContainerID is the inverse of [ContainerID.Name].
func ParseContainerID(name string) (*ContainerID, error) {
	match := containerName.FindStringSubmatch(name)
	if match == nil {
		return nil, fmt.Errorf("%q is not the name of a YARN container", name)
	}
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(match[i], 10, 64) // An absent epoch is 0.
		return n
	}
	application := &ApplicationID{ClusterTimestamp: number(2), Id: int32(number(3))}
	return &ContainerID{
		Attempt: &AttemptID{Application: application, Attempt: int32(number(4))},
		Id:      number(1)<<EpochShift | number(5),
	}, nil
}

// Address is where the node's NodeManager listens.
func (n *NodeID) Address() string {
	return net.JoinHostPort(n.GetHost(), strconv.Itoa(int(n.GetPort())))
}
