package jobspec

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty-funcs/cidr"
	"github.com/hashicorp/go-cty-funcs/crypto"
	"github.com/hashicorp/go-cty-funcs/encoding"
	"github.com/hashicorp/go-cty-funcs/filesystem"
	"github.com/hashicorp/go-cty-funcs/uuid"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// pureFunctions are those of Nomad's jobspec that read nothing.
var pureFunctions = map[string]function.Function{
	"abs":             stdlib.AbsoluteFunc,
	"base64decode":    encoding.Base64DecodeFunc,
	"base64encode":    encoding.Base64EncodeFunc,
	"basename":        filesystem.BasenameFunc,
	"bcrypt":          crypto.BcryptFunc,
	"can":             tryfunc.CanFunc,
	"ceil":            stdlib.CeilFunc,
	"chomp":           stdlib.ChompFunc,
	"chunklist":       stdlib.ChunklistFunc,
	"cidrhost":        cidr.HostFunc,
	"cidrnetmask":     cidr.NetmaskFunc,
	"cidrsubnet":      cidr.SubnetFunc,
	"cidrsubnets":     cidr.SubnetsFunc,
	"coalesce":        stdlib.CoalesceFunc,
	"coalescelist":    stdlib.CoalesceListFunc,
	"compact":         stdlib.CompactFunc,
	"concat":          stdlib.ConcatFunc,
	"contains":        stdlib.ContainsFunc,
	"convert":         typeexpr.ConvertFunc,
	"csvdecode":       stdlib.CSVDecodeFunc,
	"dirname":         filesystem.DirnameFunc,
	"distinct":        stdlib.DistinctFunc,
	"element":         stdlib.ElementFunc,
	"flatten":         stdlib.FlattenFunc,
	"floor":           stdlib.FloorFunc,
	"format":          stdlib.FormatFunc,
	"formatdate":      stdlib.FormatDateFunc,
	"formatlist":      stdlib.FormatListFunc,
	"indent":          stdlib.IndentFunc,
	"index":           stdlib.IndexFunc,
	"join":            stdlib.JoinFunc,
	"jsondecode":      stdlib.JSONDecodeFunc,
	"jsonencode":      stdlib.JSONEncodeFunc,
	"keys":            stdlib.KeysFunc,
	"length":          stdlib.LengthFunc,
	"log":             stdlib.LogFunc,
	"lookup":          stdlib.LookupFunc,
	"lower":           stdlib.LowerFunc,
	"max":             stdlib.MaxFunc,
	"md5":             crypto.Md5Func,
	"merge":           stdlib.MergeFunc,
	"min":             stdlib.MinFunc,
	"parseint":        stdlib.ParseIntFunc,
	"pow":             stdlib.PowFunc,
	"range":           stdlib.RangeFunc,
	"regex_replace":   stdlib.RegexReplaceFunc,
	"replace":         stdlib.ReplaceFunc,
	"reverse":         reverse,
	"rsadecrypt":      crypto.RsaDecryptFunc,
	"setintersection": stdlib.SetIntersectionFunc,
	"setproduct":      stdlib.SetProductFunc,
	"setunion":        stdlib.SetUnionFunc,
	"sha1":            crypto.Sha1Func,
	"sha256":          crypto.Sha256Func,
	"sha512":          crypto.Sha512Func,
	"signum":          stdlib.SignumFunc,
	"slice":           stdlib.SliceFunc,
	"sort":            stdlib.SortFunc,
	"split":           stdlib.SplitFunc,
	"strlen":          stdlib.StrlenFunc,
	"strrev":          stdlib.ReverseFunc,
	"substr":          stdlib.SubstrFunc,
	"timeadd":         stdlib.TimeAddFunc,
	"title":           stdlib.TitleFunc,
	"trim":            stdlib.TrimFunc,
	"trimprefix":      stdlib.TrimPrefixFunc,
	"trimspace":       stdlib.TrimSpaceFunc,
	"trimsuffix":      stdlib.TrimSuffixFunc,
	"try":             tryfunc.TryFunc,
	"upper":           stdlib.UpperFunc,
	"urlencode":       encoding.URLEncodeFunc,
	"uuidv4":          uuid.V4Func,
	"uuidv5":          uuid.V5Func,
	"values":          stdlib.ValuesFunc,
	"yamldecode":      yaml.YAMLDecodeFunc,
	"yamlencode":      yaml.YAMLEncodeFunc,
	"zipmap":          stdlib.ZipmapFunc,
}

// reverse takes text, as Nomad's does, or a list, as other users of HCL expect.
var reverse = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "value", Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if text, err := convert.Convert(args[0], cty.String); err == nil {
			return stdlib.Reverse(text)
		}
		return stdlib.ReverseList(args[0])
	},
})

var serverRefusal = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: cty.DynamicPseudoType},
	Type: func([]cty.Value) (cty.Type, error) {
		return cty.NilType, errors.New("a server reads no files for a jobspec: submit it with the command line, or pass the text as a variable")
	},
})

func (m *meter) functions(options Options) map[string]function.Function {
	functions := maps.Clone(pureFunctions)
	for name, estimate := range estimates {
		functions[name] = m.prepaid(functions[name], estimate)
	}
	fileSize := func(args []cty.Value) float64 {
		path := args[0].AsString()
		if !filepath.IsAbs(path) {
			path = filepath.Join(options.Dir, path)
		}
		if info, err := os.Stat(path); err == nil {
			return float64(info.Size())
		}
		return 0
	}
	for name, f := range map[string]function.Function{
		"abspath":    filesystem.AbsPathFunc,
		"file":       m.prepaid(filesystem.MakeFileFunc(options.Dir, false), fileSize),
		"filebase64": m.prepaid(filesystem.MakeFileFunc(options.Dir, true), fileSize),
		"fileexists": filesystem.MakeFileExistsFunc(options.Dir),
		"fileset":    filesystem.MakeFileSetFunc(options.Dir),
		"pathexpand": filesystem.PathExpandFunc,
	} {
		if functions[name] = f; !options.AllowFiles {
			functions[name] = serverRefusal
		}
	}
	return functions
}

// prepaid charges for a call before making it.
func (m *meter) prepaid(f function.Function, estimate func([]cty.Value) float64) function.Function {
	return function.New(&function.Spec{
		Params:   f.Params(),
		VarParam: f.VarParam(),
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !cty.TupleVal(args).IsWhollyKnown() {
				return cty.DynamicVal, nil
			}
			m.spend(estimate(args))
			return f.Call(args)
		},
	})
}

// estimates bound the work of the functions that can cost far more than their arguments' size.
var estimates = map[string]func(args []cty.Value) float64{
	"bcrypt": func(a []cty.Value) float64 {
		cost := 10.0
		if len(a) > 1 {
			cost = max(cost, magnitude(a[1]))
		}
		return math.Pow(2, cost) * 2000
	},
	"distinct":   func(a []cty.Value) float64 { return magnitude(a[0]) * magnitude(a[0]) * 8 },
	"format":     formatWork,
	"formatlist": func(a []cty.Value) float64 { return formatWork(a) * longestList(a) },
	"indent": func(a []cty.Value) float64 {
		return magnitude(a[0]) * float64(1+strings.Count(a[1].AsString(), "\n"))
	},
	"join":       func(a []cty.Value) float64 { return magnitude(a[0]) * longestList(a) * float64(len(a)) },
	"jsondecode": nestingWork,
	"parseint":   func(a []cty.Value) float64 { return magnitude(a[0]) * magnitude(a[0]) },
	"regex_replace": func(a []cty.Value) float64 {
		return (magnitude(a[0]) + 1) * (magnitude(a[1]) + magnitude(a[2]))
	},
	"replace": func(a []cty.Value) float64 {
		return float64(strings.Count(a[0].AsString(), a[1].AsString())) * magnitude(a[2])
	},
	"setproduct": func(a []cty.Value) float64 {
		work := float64(valueWork * len(a))
		for _, set := range a {
			work *= magnitude(set)
		}
		return work
	},
	"split": func(a []cty.Value) float64 {
		return float64(strings.Count(a[1].AsString(), a[0].AsString())) * valueWork
	},
	"yamldecode": func(a []cty.Value) float64 {
		// Aliases multiply, at worst threefold for every three.
		aliases := len(yamlAlias.FindAllStringIndex(a[0].AsString(), 100))
		return nestingWork(a) + math.Pow(3, float64(aliases)/3)*magnitude(a[0])
	},
}

var (
	yamlAlias  = regexp.MustCompile(`[\s\[{,:]\*[\w-]`)
	formatVerb = regexp.MustCompile(`%[-+# ]*(\d*)\.?(\d*)(?:\[\d+\])?([a-zA-Z]?)`)
)

// magnitude is a number's value, or the length of text or of a collection.
func magnitude(v cty.Value) float64 {
	switch {
	case v.IsNull():
		return 0
	case v.Type() == cty.Number:
		n, _ := v.AsBigFloat().Float64()
		return n
	case v.Type() == cty.String:
		return float64(len(v.AsString()))
	case v.CanIterateElements():
		return float64(v.LengthInt())
	}
	return 1
}

func longestList(args []cty.Value) float64 {
	longest := 1.0
	for _, arg := range args {
		if arg.CanIterateElements() {
			longest = max(longest, magnitude(arg))
		}
	}
	return longest
}

// nestingWork allows for decoders that read the text again at each level of nesting.
func nestingWork(a []cty.Value) (work float64) {
	depth := 1
	for _, r := range a[0].AsString() {
		switch r {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 1)
		}
		work += float64(depth)
	}
	return work
}

func formatWork(args []cty.Value) float64 {
	var longest, work float64
	vast := false
	for _, arg := range args[1:] {
		for _, v := range cty.DeepValues(arg) {
			if v.Type() == cty.String && !v.IsNull() {
				longest, vast = max(longest, magnitude(v)), vast || vastNumber.MatchString(v.AsString())
			}
		}
	}
	for _, verb := range formatVerb.FindAllStringSubmatch(args[0].AsString(), -1) {
		if vast && strings.ContainsAny(verb[3], "bdoxXeEfgG") {
			return math.Inf(1)
		}
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		work += width + precision + longest
	}
	return work + magnitude(args[0])
}
