package local

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

// checkpoint says where a queue's claims are. A leader that cannot see them
// cannot know what has started, so it must start nothing.
type checkpoint struct {
	// Identity is that of the folder.
	Identity string `json:"identity"`
	// Folder is its name within work_dir.
	Folder string `json:"folder"`
	// Configured is work_dir as the config had it, empty if it had none.
	Configured string `json:"configured"`
	// Boot tells whether the machine has gone down since, with claims unsynced.
	Boot string `json:"boot"`
	// Host and WorkDir are for messages.
	Host    string `json:"host"`
	WorkDir string `json:"work_dir"`
}

// home is the folder that a session will use.
type home struct {
	dir        workdir.Dir
	checkpoint []byte
	claimsLost bool
}

func findHome(c config, handover *allocator.Handover) (home, error) {
	var last checkpoint
	if len(handover.GetCheckpoint()) > 0 {
		// Another allocator's checkpoint, from before a swap, holds no identity.
		if json.Unmarshal(handover.GetCheckpoint(), &last) != nil || last.Identity == "" {
			last = checkpoint{}
		}
	}
	workDir := cmp.Or(c.WorkDir, handover.GetDefaultWorkDir())
	if workDir == "" {
		return home{}, errors.New("the local allocator has no folder; set work_dir in its block")
	}
	workDir, err := filepath.Abs(workDir)
	if err != nil {
		return home{}, err
	}
	host, _ := os.Hostname()
	// Each queue of each cluster has its own claims and fence, wherever work_dir is.
	cluster := sha256.Sum256([]byte(handover.GetClusterId()))
	folder := cmp.Or(last.Folder, fmt.Sprintf("%s-%x", workdir.FileName(handover.GetQueue()), cluster[:4]))
	next := checkpoint{Folder: folder, Configured: c.WorkDir, Boot: proc.BootID(), Host: host, WorkDir: workDir}
	dir := workdir.Dir(filepath.Join(workDir, folder))

	found, err := dir.Identity()
	if err != nil {
		return home{}, fmt.Errorf("cannot use work_dir: %w", err)
	}
	moved := last.Identity != "" && found != last.Identity
	reconfigured := c.WorkDir != last.Configured && len(handover.GetLive()) == 0
	if moved && !reconfigured && c.AbandonWorkDir != last.Identity {
		return home{}, fmt.Errorf("this queue's tasks are kept in %s on %s, and %s on %s is not that folder, so nothing starts here. "+
			"Servers on several machines need an engine: use the kubernetes, nomad or yarn allocator. "+
			"Servers on one machine must all set the same work_dir. "+
			"If the old folder is gone for good, set abandon_work_dir = %q in the allocator block",
			last.WorkDir, last.Host, workDir, host, last.Identity)
	}
	if next.Identity, err = dir.Create(); err != nil {
		return home{}, fmt.Errorf("cannot use work_dir: %w", err)
	}
	encoded, err := json.Marshal(next)
	return home{dir: dir, checkpoint: encoded, claimsLost: moved || last.Identity != "" && last.Boot != next.Boot}, err
}
