package hadoop

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed pom.xml
var pom []byte

// Missing names the program that running Hadoop needs and this machine lacks, if any.
func Missing() string {
	for _, program := range []string{"java", "mvn"} {
		if _, err := exec.LookPath(program); err != nil {
			return program
		}
	}
	return ""
}

// fetchJars returns a folder with Hadoop's jars, which Maven fills the first time.
func fetchJars(ctx context.Context) (string, error) {
	if program := Missing(); program != "" {
		return "", fmt.Errorf("%s is not on the PATH: install a JDK (17 or later) and Maven", program)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "usher")
	jars := filepath.Join(cache, fmt.Sprintf("hadoop-%.6x", sha256.Sum256(pom)))
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}

	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(cache, "fetch")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := os.WriteFile(filepath.Join(scratch, "pom.xml"), pom, 0o600); err != nil {
		return "", err
	}
	maven := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "jar:jar", "shade:shade",
		"dependency:copy-dependencies", "-DoutputDirectory=jars", "-DexcludeArtifactIds=leveldbjni-all")
	maven.Dir = scratch
	if output, err := maven.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetching Hadoop with Maven: %w\n%s", err, output)
	}
	// The rename fails if another run got there first, which is as good.
	_ = os.Rename(filepath.Join(scratch, "jars"), jars)
	_, err = os.Stat(jars)
	return jars, err
}

func (c *Cluster) classes() string { return filepath.Join(c.options.Dir, "classes") }

func (c *Cluster) compileLevelDB(ctx context.Context) error {
	if c.options.LevelDB == "" {
		return nil
	}
	sources, _ := filepath.Glob(filepath.Join(c.options.LevelDB, "*.java"))
	args := append([]string{"-proc:none", "-d", c.classes(), "-cp", filepath.Join(c.jars, "*")}, sources...)
	if output, err := exec.CommandContext(ctx, "javac", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("compiling %s: %w\n%s", c.options.LevelDB, err, output)
	}
	return nil
}
