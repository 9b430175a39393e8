// usher-weight-budget is an example weight that rests on outside facts. It
// favours tenants by how much of their budget is left, going by a file that some
// other system keeps up to date, such as budgets.hcl in this folder:
//
//	weight "budget" {
//	  weight  = 10
//	  file    = "/etc/usher/budgets.hcl"
//	  refresh = "1m"
//	}
package main

import (
	"fmt"
	"os"
	"time"

	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

func main() { weights.Serve(weights.Configurable(configure), weights.Version("1.0")) }

func configure(config weights.Config) (weights.Weight, error) {
	settings := struct {
		File    string        `hcl:"file"`
		Refresh time.Duration `hcl:"refresh,optional"`
	}{Refresh: time.Minute}
	if err := config.Decode(&settings); err != nil {
		return nil, err
	}
	if settings.Refresh < time.Second {
		return nil, config.Errorf("refresh", `It must be at least "1s".`)
	}
	budgets, err := read(settings.File)
	if err != nil {
		return nil, config.Errorf("file", "%v", err)
	}

	var readAt weights.Instant
	return weights.PerTenant(func(now weights.Instant, tenant weights.Tenant) weights.Answer {
		// All the tenants of a batch share one instant, and so one reading.
		if now != readAt {
			budgets, err = read(settings.File)
			readAt = now
		}
		answer := weights.Answer{Curve: curve.Flat(0), Reason: "no budget", AskAgain: settings.Refresh}
		// With an error, usher keeps the tenant's last factor until the file is readable again.
		answer.Err = err
		if b := budgets[tenant.Name]; b.Granted > 0 {
			left := max(b.Granted-b.Spent, 0)
			answer.Curve, answer.Reason = curve.Flat(left/b.Granted), fmt.Sprintf("%g of %g left", left, b.Granted)
		}
		return answer
	}), nil
}

type budget struct {
	Tenant  string  `hcl:"tenant,label"`
	Granted float64 `hcl:"granted"`
	Spent   float64 `hcl:"spent,optional"`
}

func read(path string) (map[string]budget, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Budgets []budget `hcl:"budget,block"`
	}
	if err := (weights.Config{File: path, Body: text}).Decode(&file); err != nil {
		return nil, err
	}
	if len(file.Budgets) == 0 { // It was probably caught while being rewritten.
		return nil, fmt.Errorf("%s holds no budget", path)
	}
	budgets := map[string]budget{}
	for _, b := range file.Budgets {
		if _, taken := budgets[b.Tenant]; taken {
			return nil, fmt.Errorf("%s has two budgets for %q", path, b.Tenant)
		}
		budgets[b.Tenant] = b
	}
	return budgets, nil
}
