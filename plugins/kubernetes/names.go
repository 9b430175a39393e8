package kubernetes

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// The labels of a pod. A claim has the first.
const (
	labelQueue = "usher/queue"
	labelJob   = "usher/job"
	labelOwner = "usher/owner"
	// labelGang has the name of the gang's first pod.
	labelGang = "usher/gang"
	labelRank = "usher/rank"
)

// labelPlaceholder is on pods that are not usher's.
const labelPlaceholder = "usher/placeholder"

// annotationTask is followed by a container's name, and has its task's.
const annotationTask = "task.usher/"

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// dnsLabel returns a text as it is if Kubernetes takes it as a name of that length.
// Otherwise it returns what is left of the text, and a hash that keeps it apart from others.
func dnsLabel(text string, longest int) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	if name == text && name != "" && len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(text))
	return strings.TrimPrefix(fmt.Sprintf("%s-%x", name[:min(len(name), longest-9)], sum[:4]), "-")
}

func containerName(task string) string { return dnsLabel(task, 40) }

// podName names an allocation's pod and its claim.
func podName(queue, allocation string) string {
	return "usher-" + queue + "-" + dnsLabel(allocation, 40)
}
