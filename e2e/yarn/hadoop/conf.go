package hadoop

import (
	"encoding/xml"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// How many addresses each daemon listens on.
const (
	managerPorts = 5
	nodePorts    = 3
)

var managerAddressKeys = [managerPorts]string{"address", "scheduler.address", "webapp.address", "resource-tracker.address", "admin.address"}

func managerProperties(options Options, addresses []string) map[string]string {
	const manager = "yarn.resourcemanager."
	properties := map[string]string{
		manager + "hostname": "127.0.0.1",

		manager + "recovery.enabled":   "true",
		manager + "store.class":        "org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore",
		manager + "fs.state-store.uri": "file://" + filepath.Join(options.Dir, "state"),

		manager + "connect.retry-interval.ms":                   "500",
		manager + "work-preserving-recovery.scheduling-wait-ms": "2000",
		manager + "nodemanagers.heartbeat-interval-ms":          "200",

		manager + "client.thread-count":                  "4",
		manager + "scheduler.client.thread-count":        "4",
		manager + "resource-tracker.client.thread-count": "4",

		"yarn.scheduler.minimum-allocation-mb": "128",
		"yarn.scheduler.maximum-allocation-mb": strconv.Itoa(options.NodeMemoryMB),
		"hadoop.tmp.dir":                       filepath.Join(options.Dir, "tmp"),
	}
	for port, key := range managerAddressKeys {
		properties[manager+key] = addresses[port]
	}
	return properties
}

func nodeProperties(dir, host string, options Options, addresses []string) map[string]string {
	const node = "yarn.nodemanager."
	onHost := func(address string) string { return host + address[strings.LastIndex(address, ":"):] }
	return map[string]string{
		node + "hostname":          host,
		node + "address":           onHost(addresses[0]),
		node + "localizer.address": onHost(addresses[1]),
		node + "webapp.address":    onHost(addresses[2]),

		node + "recovery.enabled": strconv.FormatBool(options.LevelDB != ""),
		node + "recovery.dir":     filepath.Join(dir, "recovery"),

		node + "local-dirs":          filepath.Join(dir, "local"),
		node + "log-dirs":            filepath.Join(dir, "logs"),
		node + "resource.memory-mb":  strconv.Itoa(options.NodeMemoryMB),
		node + "resource.cpu-vcores": "4",

		node + "vmem-check-enabled":                        "false",
		node + "pmem-check-enabled":                        "false",
		node + "container-monitor.enabled":                 "false",
		node + "disk-health-checker.enable":                "false",
		node + "log-container-debug-info.enabled":          "false",
		node + "log-container-debug-info-on-error.enabled": "false",

		node + "disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
	}
}

// One queue takes the whole cluster. One grant per node heartbeat is what
// Hadoop has long done by default.
var schedulerProperties = map[string]string{
	"yarn.scheduler.capacity.root.queues":                    "default",
	"yarn.scheduler.capacity.root.default.capacity":          "100",
	"yarn.scheduler.capacity.maximum-am-resource-percent":    "1.0",
	"yarn.scheduler.capacity.node-locality-delay":            "-1",
	"yarn.scheduler.capacity.schedule-asynchronously.enable": "false",

	"yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments": "1",
}

const logging = `log4j.rootLogger=INFO,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d{ISO8601} %p %c{1}: %m%n
`

// MetricsLag is how old a counter may be: Hadoop serves them from a cache, which lasts for the period set here.
const (
	MetricsLag = 1100 * time.Millisecond
	metrics    = "*.period=1\n"
)

// writeConf fills a configuration folder. Later layers override earlier ones.
func writeConf(dir string, options Options, layers ...map[string]string) error {
	site := map[string]string{}
	for _, layer := range layers {
		maps.Copy(site, layer)
	}
	scheduler, types, node := maps.Clone(schedulerProperties), map[string]string{}, map[string]string{}
	maps.Copy(scheduler, options.SchedulerProperties)
	if gpus := options.NodeGPUs; gpus > 0 {
		scheduler["yarn.scheduler.capacity.resource-calculator"] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
		types["yarn.resource-types"], node["yarn.nodemanager.resource-type.yarn.io/gpu"] = "yarn.io/gpu", strconv.Itoa(gpus)
		types["yarn.resource-types.yarn.io/gpu.maximum-allocation"] = strconv.Itoa(max(gpus-1, 1))
	}
	return errors.Join(
		os.MkdirAll(dir, 0o755),
		writeProperties(filepath.Join(dir, "resource-types.xml"), types),
		writeProperties(filepath.Join(dir, "node-resources.xml"), node),
		writeProperties(filepath.Join(dir, "yarn-site.xml"), site),
		writeProperties(filepath.Join(dir, "capacity-scheduler.xml"), scheduler),
		os.WriteFile(filepath.Join(dir, "log4j.properties"), []byte(logging), 0o644),
		os.WriteFile(filepath.Join(dir, "hadoop-metrics2.properties"), []byte(metrics), 0o644),
	)
}

func writeProperties(path string, properties map[string]string) error {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		file.Properties = append(file.Properties, property{name, properties[name]})
	}
	text, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
