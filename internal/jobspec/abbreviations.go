package jobspec

// commonKeys make up half of a small job's JSON. In a Source, each is stored as
// its place in this list, which is a byte that JSON never holds bare, and the byte
// stands for the comma before it too. The list is part of the format: never change it.
//
// They save about 100 bytes a job, a twentieth of its memory (BenchmarkAbbreviations). Digests cover
// them too, so without them the first update of a stored job would rerun its tasks.
var commonKeys = [' ']string{
	"ID", "Name", "Namespace", "NodePool", "Priority", "Datacenters", "Meta", "TaskGroups",
	"Count", "MaxRunDuration", "RestartPolicy", "ReschedulePolicy", "Attempts", "Tasks", "Driver", "Config",
	"command", "args", "image", "Env", "Resources", "CPU", "MemoryMB", "Constraints",
	"LTarget", "RTarget", "Operand", "Templates", "DestPath", "EmbeddedTmpl", "LogConfig", "Disabled",
}

var abbreviations = func() map[string]byte {
	byKey := map[string]byte{}
	for place, key := range commonKeys {
		byKey[key] = byte(place)
	}
	return byKey
}()

// spellOut turns abbreviated JSON into plain.
func spellOut(abbreviated []byte) []byte {
	plain := make([]byte, 0, 2*len(abbreviated))
	for _, c := range abbreviated {
		if int(c) < len(commonKeys) {
			plain = append(append(append(separated(plain), '"'), commonKeys[c]...), `":`...)
		} else {
			plain = append(plain, c)
		}
	}
	return plain
}
