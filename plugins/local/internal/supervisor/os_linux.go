package supervisor

import "golang.org/x/sys/unix"

// noAccessTime spares the disk a write for each folder that is looked at.
const noAccessTime = unix.O_NOATIME

// shortcutPlaces has those in memory first, where a link costs least.
// systemd empties /dev/shm of an ordinary user's files when it logs out.
func shortcutPlaces() []string {
	var run unix.Statfs_t
	if self.uid == 0 && (unix.Statfs("/run", &run) != nil || run.Type != unix.TMPFS_MAGIC) {
		return []string{"/dev/shm", "/run", "/tmp"}
	}
	return []string{"/run", "/tmp", "/var/tmp"}
}
