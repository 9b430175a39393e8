package diagnostics

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/config"
)

// collectCluster adds what is the same from any server. Both parts pass close by secrets.
func (b *Bundle) collectCluster(ctx context.Context, client *api.Client) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	data, err := plugins(ctx, client)
	b.add("plugins.json", data, err)
	data, err = queueConfigs(ctx, client)
	b.add("queues.hcl", data, err)
}

func plugins(ctx context.Context, client *api.Client) ([]byte, error) {
	servers, err := client.Plugins(ctx)
	if err != nil {
		return nil, err
	}
	for _, server := range servers {
		for i, plugin := range server.Running {
			if plugin.LastError != "" {
				server.Running[i].LastError = "left out, since a plugin may quote its config: see usher plugin status"
			}
		}
	}
	return json.MarshalIndent(servers, "", "  ")
}

func queueConfigs(ctx context.Context, client *api.Client) (hcl []byte, err error) {
	queues, err := client.Queues(ctx)
	if err != nil {
		return nil, err
	}
	for _, listed := range queues {
		queue, err := client.Queue(ctx, listed.Name)
		if err != nil {
			return nil, err
		}
		parsed, err := config.ParseQueues(queue.Name, []byte(queue.HCL))
		if err != nil {
			// The fault may quote the config.
			return nil, errors.New("this usher cannot read the config of queue " + queue.Name + ": use the servers' version")
		}
		for _, queue := range parsed {
			hcl = append(hcl, config.Render(config.Redact(queue, "The plugin's settings are left out."))...)
		}
	}
	return hcl, nil
}
