package local

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
)

const nvidiaGPU = "nvidia/gpu"

// findNvidiaSMI returns "" on a machine without the program, which is no fault.
func findNvidiaSMI() string {
	// A service's PATH seldom has the folder in which WSL keeps it.
	for _, name := range []string{"nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// queryNvidia returns the cards that the program lists, even beside an error: with one
// card off the bus, it lists the others and fails. It returns only once the program is gone.
func queryNvidia(ctx context.Context, program string) ([]*allocator.Device, error) {
	var stdout, stderr cappedBuffer
	command := exec.CommandContext(ctx, program, "--query-gpu=index,uuid,name,memory.total", "--format=csv,noheader,nounits")
	command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, time.Second
	command.SysProcAttr = proc.Dependent()
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	failure := command.Run()

	devices, fault := readCards(stdout.text.String())
	if failure == nil {
		return devices, fault
	} else if fault != nil {
		return devices, fmt.Errorf("failed (%w) and %w", failure, fault)
	} else if words := strings.TrimSpace(stderr.text.String()); words != "" {
		return devices, fmt.Errorf("failed (%w) and printed %.200q", failure, words)
	}
	return devices, fmt.Errorf("failed (%w)", failure)
}

// cappedBuffer keeps the first MiB that is written to it.
type cappedBuffer struct{ text bytes.Buffer }

func (b *cappedBuffer) Write(data []byte) (int, error) {
	b.text.Write(data[:min(len(data), 1<<20-b.text.Len())])
	return len(data), nil
}

// card is one row of nvidia-smi's answer. What it does not know is left empty.
type card struct {
	uuid, model string
	memoryMiB   int64
}

// cardRow lets a name hold commas, since nvidia-smi quotes nothing.
var cardRow = regexp.MustCompile(`^(\d+|\[[^,]*\])\s*,([^,]*),(.*),([^,]*)$`)

// readCards returns the cards that it can make out, and the first line that it cannot.
func readCards(text string) (devices []*allocator.Device, fault error) {
	var cards []card
	for line := range strings.Lines(strings.ToValidUTF8(text, "?")) {
		line = strings.TrimSpace(line)
		row := cardRow.FindStringSubmatch(line)
		switch {
		case line == "":
		case row == nil:
			fault = cmp.Or(fault, fmt.Errorf("printed %.200q", line))
		case !validID.MatchString(known(row[2])):
			fault = cmp.Or(fault, fmt.Errorf("gave no UUID for card %.20s", row[1]))
		case len(cards) == maxDevices:
			fault = cmp.Or(fault, fmt.Errorf("listed more than the limit of %d cards", maxDevices))
		case !slices.ContainsFunc(cards, func(c card) bool { return c.uuid == known(row[2]) }):
			memory, _ := strconv.ParseUint(known(row[4]), 10, 31)
			cards = append(cards, card{known(row[2]), fmt.Sprintf("%.100s", known(row[3])), int64(memory)})
		}
	}
	return groupCards(cards), fault
}

// known is empty for a field such as [N/A] or [Not Supported].
func known(field string) string {
	if field = strings.TrimSpace(field); field == "N/A" || strings.HasPrefix(field, "[") && strings.HasSuffix(field, "]") {
		return ""
	}
	return field
}

// groupCards puts cards of one model together, unless they are sold with different memory.
// ECC takes up to an eighth of it, so cards that close are alike, and have the least among them.
func groupCards(cards []card) (devices []*allocator.Device) {
	slices.SortStableFunc(cards, func(a, b card) int {
		return cmp.Or(cmp.Compare(a.model, b.model), cmp.Compare(b.memoryMiB, a.memoryMiB))
	})
	for start, end := 0, 0; start < len(cards); start = end {
		first := cards[start]
		var ids []string
		for ; end < len(cards) && cards[end].model == first.model && cards[end].memoryMiB*8 >= first.memoryMiB*7; end++ {
			ids = append(ids, cards[end].uuid)
		}
		model, memory := first.model, cards[end-1].memoryMiB
		if start > 0 && cards[start-1].model == model {
			model = strings.TrimSpace(fmt.Sprintf("%s (%s)", model, cmp.Or(mebibytes(memory), "unknown memory")))
		}
		devices = append(devices, newDevice(strings.TrimSuffix(nvidiaGPU+"/"+model, "/"), ids, memory))
	}
	return devices
}
