package yarnreplay

import (
	"fmt"
	"strconv"

	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/plugins/yarnsim"
)

// tableOf has a row for each heartbeat, and a column for each client.
func tableOf(results []yarnsim.Result) *terminal.Table {
	headers, rows := []string{"HEARTBEAT"}, 0
	granted, excess := []any{"granted"}, []any{"excess"}
	for _, result := range results {
		headers, rows = append(headers, result.Client), max(rows, len(result.Heartbeats))
		style := terminal.Green
		if result.Excess > 0 {
			style = terminal.Red
		}
		granted, excess = append(granted, result.Granted), append(excess, style.Of(result.Excess))
	}
	table := terminal.NewTable(headers...)
	for i := range rows {
		row := []any{i + 1}
		for _, result := range results {
			row = append(row, heartbeatCell(result.Heartbeats, i))
		}
		table.Row(row...)
	}
	table.Row(granted...)
	table.Row(excess...)
	return table
}

func heartbeatCell(heartbeats []yarnsim.Heartbeat, i int) string {
	if i >= len(heartbeats) {
		return " "
	}
	beat, asked := heartbeats[i], "-"
	if beat.Asked != nil {
		asked = strconv.Itoa(*beat.Asked)
	}
	if beat.Excess > 0 {
		return fmt.Sprintf("%s/%d (+%d)", asked, beat.Granted, beat.Excess)
	}
	return fmt.Sprintf("%s/%d", asked, beat.Granted)
}
