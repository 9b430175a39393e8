package account

import (
	"context"
	"fmt"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
)

const homeOfName = `id -P -- "$name" | cut -d: -f9`

// socketOwner returns the UID of the TCP socket at an address that is connected to peer or, with none, listens.
// Unless this process is root's, lsof shows it only its own account's sockets.
func socketOwner(address, peer netip.AddrPort) (uint32, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "/usr/sbin/lsof", "-nPw", "-Fun", fmt.Sprintf("-iTCP:%d", address.Port())).Output()
	if _, exited := err.(*exec.ExitError); err != nil && !exited { // It exits with 1 when it finds nothing.
		return 0, fmt.Errorf("lsof does not tell who owns a socket: %w", err)
	}
	var uid string
	for line := range strings.SplitSeq(string(out), "\n") {
		if text, ok := strings.CutPrefix(line, "u"); ok {
			uid = text
		} else if line == "n"+address.String()+"->"+peer.String() ||
			!peer.IsValid() && (line == "n"+address.String() || line == fmt.Sprintf("n*:%d", address.Port())) {
			number, err := strconv.ParseUint(uid, 10, 32)
			return uint32(number), err
		}
	}
	return 0, errNoSocket
}
