package job

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state/resource"
)

// resourceFlags say what each task of `usher run` asks for.
type resourceFlags struct {
	cpu         megahertzFlag
	memory      cmdline.MegabytesFlag
	cores, gpus int
	gpuModel    string
	gpuMemory   cardMemoryFlag
	pooled      pooledFlag
}

func (f *resourceFlags) add(cmd *cobra.Command) {
	f.cpu.mhz, f.memory = 100, 300
	flags := cmd.Flags()
	flags.Var(&f.cpu, "cpu", "CPU for each task, in `MHZ`. Under 10, write the unit: 5MHz")
	flags.IntVar(&f.cores, "cores", 0, "`N` whole cores for each task, in place of -cpu")
	flags.Var(&f.memory, "memory", "Memory for each task: `MB`, or a size such as 4G")
	flags.IntVar(&f.gpus, "gpus", 0, "`N` GPUs for each task (default 1 with -gpu-model or -gpu-memory)")
	flags.StringVar(&f.gpuModel, "gpu-model", "", "Take only GPUs whose model has this whole `WORD`, in any letter case, such as a100")
	flags.Var(&f.gpuMemory, "gpu-memory", "Take only GPUs with at least this `SIZE` of memory each: 16G is 16 billion bytes, 16GiB is more")
	flags.Var(&f.pooled, "resource", "Take `NAME=N` of the queue's own resources, such as licences, for each task; repeatable")
}

func (f *resourceFlags) check(cmd *cobra.Command) error {
	if cmd.Flags().Changed("gpu-model") && (strings.TrimSpace(f.gpuModel) == "" || !utf8.ValidString(f.gpuModel)) {
		return exit.Usagef("-gpu-model cannot be %q: give a word of the model's name, such as A100, or leave the flag out", f.gpuModel)
	}
	if f.gpus == 0 && (f.gpuModel != "" || f.gpuMemory != "") {
		if cmd.Flags().Changed("gpus") {
			return exit.Usagef("-gpus 0 does not go with -gpu-model or -gpu-memory")
		}
		f.gpus = 1
	}
	err := cmp.Or(cmdline.Exclusive(cmd, "cpu", "cores"), cmdline.AtLeast(cmd, 1, "cores"), cmdline.AtLeast(cmd, 0, "gpus"))
	if mhz := f.cpu.mhz; err == nil && f.cpu.bare && mhz < 100 && mhz%10 != 0 {
		console.Warn(cmd.ErrOrStderr(), fmt.Sprintf("-cpu %d asks for %[1]d MHz. For %[1]d cores, use -cores %[1]d.", mhz))
	}
	return err
}

func (f *resourceFlags) resources() *nomad.Resources {
	r := &nomad.Resources{CPU: &f.cpu.mhz, MemoryMB: new(int(f.memory))}
	if f.cores > 0 {
		r.CPU, r.Cores = nil, &f.cores
	}
	if f.gpus == 0 {
		return r
	}
	gpus := &nomad.RequestedDevice{Name: resource.GPU, Count: new(uint64(f.gpus))}
	if f.gpuModel != "" {
		gpus.Constraints = append(gpus.Constraints, nomad.NewConstraint("${device.model}", "regexp", wholeWord(f.gpuModel)))
	}
	if f.gpuMemory != "" {
		gpus.Constraints = append(gpus.Constraints, nomad.NewConstraint("${device.attr.memory}", ">=", string(f.gpuMemory)))
	}
	r.Devices = []*nomad.RequestedDevice{gpus}
	return r
}

var wordStart, wordEnd = regexp.MustCompile(`^\w`), regexp.MustCompile(`\w$`)

// wholeWord returns a pattern by which "a100" finds "NVIDIA A100-SXM4-40GB", and "A10" does not.
func wholeWord(text string) string {
	text = strings.TrimSpace(text)
	pattern := regexp.QuoteMeta(text)
	if wordStart.MatchString(text) {
		pattern = `\b` + pattern
	}
	if wordEnd.MatchString(text) {
		pattern += `\b`
	}
	return "(?i)" + pattern
}

// leastBareMHz parts a count of cores from a small request, which is mostly 10, 20 or 50 MHz.
const leastBareMHz = 10

type megahertzFlag struct {
	mhz int
	// bare says that it was given with no unit.
	bare bool
}

func (m *megahertzFlag) Type() string   { return "frequency" }
func (m *megahertzFlag) String() string { return strconv.Itoa(m.mhz) }

func (m *megahertzFlag) Set(text string) error {
	digits, hasUnit := strings.CutSuffix(strings.ToLower(text), "mhz")
	mhz, err := strconv.Atoi(strings.TrimSpace(digits))
	switch {
	case err != nil || mhz < 1:
		return errors.New("give 1 or more whole MHz, such as 500, or use -cores")
	case !hasUnit && mhz < leastBareMHz:
		return fmt.Errorf("it is in MHz. For cores, write -cores %d; if you mean so few MHz, write -cpu %[1]dMHz", mhz)
	}
	m.mhz, m.bare = mhz, !hasUnit
	return nil
}

// cardMemoryFlag holds a quantity as a constraint writes it. G is decimal, since many a card has less than the GiB that it is sold by.
type cardMemoryFlag string

var cardMemory = regexp.MustCompile(`^(\d{1,9}(?:\.\d{1,9})?) ?([MGT])(I?)B?$`)

func (m *cardMemoryFlag) Type() string   { return "size" }
func (m *cardMemoryFlag) String() string { return string(*m) }

func (m *cardMemoryFlag) Set(text string) error {
	parts := cardMemory.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return errors.New("give a size with its unit, such as 16G")
	}
	*m = cardMemoryFlag(parts[1] + " " + parts[2] + strings.ToLower(parts[3]) + "B")
	return nil
}

// pooledFlag gathers the items of the meta key that asks for a queue's own resources.
type pooledFlag []string

func (p *pooledFlag) Type() string   { return "pair" }
func (p *pooledFlag) String() string { return strings.Join(*p, ",") }

func (p *pooledFlag) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		name, amount, counted := strings.Cut(strings.TrimSpace(item), "=")
		if !counted {
			amount = "1"
		}
		if err := jobspec.CheckPoolName(name); err != nil {
			return err
		}
		if count, err := strconv.Atoi(amount); err != nil || count < 0 || count > jobspec.MaxPoolSize {
			return fmt.Errorf("write NAME=N, with a whole number up to %d", jobspec.MaxPoolSize)
		}
		if slices.ContainsFunc(*p, func(earlier string) bool { return strings.HasPrefix(earlier, name+"=") }) {
			return fmt.Errorf("%s is asked for twice", name)
		}
		*p = append(*p, name+"="+amount)
	}
	return nil
}
