package supervisor

const noAccessTime = 0

func shortcutPlaces() []string { return []string{"/tmp", "/var/tmp"} }
