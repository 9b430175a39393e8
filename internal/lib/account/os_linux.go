package account

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

const homeOfName = `getent passwd -- "$name" | cut -d: -f6`

// These three are the structures of sock_diag(7).
type socketID struct {
	Port, PeerPort       [2]byte
	Address, PeerAddress [16]byte
	Interface            uint32
	Cookie               [2]uint32
}

type diagRequest struct {
	unix.NlMsghdr
	Family, Protocol, _, _ uint8
	States                 uint32
	ID                     socketID
}

type diagAnswer struct {
	Family, State, _, _ uint8
	ID                  socketID
	_, _, _, UID, Inode uint32
}

// socketOwner returns the UID of the TCP socket at an address that is connected to peer or, with none, listens.
func socketOwner(address, peer netip.AddrPort) (uint32, error) {
	request := diagRequest{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: ^uint32(0), ID: socketID{Cookie: [2]uint32{^uint32(0), ^uint32(0)}}}
	request.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if address.Addr().Is6() {
		request.Family = unix.AF_INET6
	}
	binary.BigEndian.PutUint16(request.ID.Port[:], address.Port())
	binary.BigEndian.PutUint16(request.ID.PeerPort[:], peer.Port())
	copy(request.ID.Address[:], address.Addr().AsSlice())
	copy(request.ID.PeerAddress[:], peer.Addr().AsSlice())

	answer, err := askKernel(request)
	switch {
	// Without an exact match, the kernel answers with whatever listens on the port.
	case errors.Is(err, unix.ENOENT), err == nil && (answer.State == unix.BPF_TCP_LISTEN) == peer.IsValid():
		return 0, errNoSocket
	case err != nil:
		return 0, fmt.Errorf("the kernel does not tell who owns a socket: %w", err)
	case answer.Inode == 0: // What is left of a closed socket passes for root's.
		return 0, errClosed
	}
	return answer.UID, nil
}

func askKernel(request diagRequest) (answer diagAnswer, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return answer, err
	}
	defer unix.Close(fd)
	encoded, _ := binary.Append(nil, binary.NativeEndian, request) // Its size is fixed.
	if err := unix.Sendto(fd, encoded, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return answer, err
	}
	// The kernel has answered by the time the send returns.
	buffer := make([]byte, 1024)
	size, _, err := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT)
	if err != nil {
		return answer, err
	}
	messages, err := syscall.ParseNetlinkMessage(buffer[:size])
	if err != nil || len(messages) == 0 {
		return answer, errors.Join(err, unix.EBADMSG)
	}
	if messages[0].Header.Type == unix.NLMSG_ERROR {
		return answer, unix.Errno(-int32(binary.NativeEndian.Uint32(messages[0].Data)))
	}
	_, err = binary.Decode(messages[0].Data, binary.NativeEndian, &answer)
	return answer, err
}
