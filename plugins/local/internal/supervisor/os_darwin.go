package supervisor

import "os"

const noAccessTime = 0

func shortcutPlaces() []string { return []string{"/tmp", "/var/tmp"} }

func outputPipe() (read, write *os.File, err error) { return os.Pipe() }
