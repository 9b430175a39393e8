package script_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cli/script"
)

func TestSbatchLinesBecomeFlags(t *testing.T) {
	for options, want := range map[string]string{
		"-t 30":                             "time-limit=1800s",
		"--time=1:30":                       "time-limit=90s",
		"--time 2:00:05":                    "time-limit=7205s",
		"-t1-2":                             "time-limit=93600s",
		"-t 1-0:30":                         "time-limit=88200s",
		"-t 0 -N 1 -n1 --parsable":          "",
		"--mem-per-cpu=2g -c 4":             "memory=8G cores=4",
		"--mem=1025K":                       "memory=2M",
		"--gres=gpu":                        "gpus=1",
		"--gres=gpu:a100":                   "gpu-model=a100 gpus=1",
		"--gres=gpu:a100:2":                 "gpu-model=a100 gpus=2",
		"-G 3":                              "gpus=3",
		"-d afterok:a:b,afternotok:c":       "after=a,b after-failure=c",
		`-J "my job" -o '%x #%j.out' # why`: "name=my job out=my job #%j.out",
		"-e %j.%3a -a 1-9%2":                "err=%j_%a.%3a array=1-9%2",
		"-p gpu -A ml -H -L matlab:2":       "queue=gpu tenant=ml hold=true resource=matlab=2",
		"--begin=now+2hours":                "begin=2h",
		"--export=NONE":                     "export=NONE",
	} {
		s, err := script.Parse([]byte("#!/bin/sh\n#SBATCH " + options + "\n##SBATCH --nonsense\n"))
		require.NoError(t, err, options)
		var got []string
		for _, setting := range s.Slurm {
			if flag := setting.Flag + "=" + setting.Value; flag != "cores=1" {
				got = append(got, flag)
			}
		}
		require.Equal(t, want, strings.Join(got, " "), options)
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	for options, want := range map[string]string{
		"--exclusive": "--exclusive: usher cannot honour", "-Z 1": "-Z: usher cannot honour", "-n 8": "-n: usher runs a script as one task",
		"--time=soon": `"soon" is not a time`, "--mem=0": "say how much", "--gres=mic:1": "only one gpu", "-o %N.out": "not %N",
		"-d singleton": `not "singleton"`, "-d afterok:a?afterok:b": "one of several", "-p a,b": "one queue", "--mem": "needs a value", `-J "open`: "quote is not closed",
	} {
		_, err := script.Parse([]byte("#!/bin/sh\n\n#SBATCH " + options))
		require.ErrorContains(t, err, "line 3: ", options)
		require.ErrorContains(t, err, want, options)
	}
}

func TestADirectiveAfterACommandIsPointedOut(t *testing.T) {
	s, err := script.Parse([]byte("#! /usr/bin/env -S python3 -u \nimport os\n#SBATCH --mem=1G\n"))
	require.NoError(t, err)
	require.Equal(t, []string{"/usr/bin/env", "-S python3 -u"}, s.Interpreter)
	require.Empty(t, s.Slurm)
	require.Contains(t, s.Warnings[0], "line 3 is only a comment")
}
