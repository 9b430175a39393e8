# Prometheus alert rules for usher. Only the leader's gauges of queues and plugins are above 0, so
# max by (cluster, queue) follows it. A counter appears with its first value, which increase()
# cannot see: that is what "unless ... offset" is for.

groups:
  - name: usher-cluster
    rules:
      - alert: UsherServerDown
        expr: up{job="usher"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "usher server {{ $labels.instance }} cannot be scraped"
          description: Run `usher server members`. If it is alive, check the scrape's token and certificate.

      - alert: UsherNoLeader
        expr: max by (cluster) (usher_server_leader or up{job="usher"} * 0) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No usher server of {{ $labels.cluster }} is seen to lead"
          description: Without a leader no job is taken or started. Run `usher server members`, and start the servers that are down.

      - alert: UsherNoFailureToSpare
        expr: >-
          usher_server_voters_alive == floor(usher_server_voters / 2) + 1
          and usher_server_voters_alive < usher_server_voters
          and usher_server_leader == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "One more failure will stop usher cluster {{ $labels.cluster }}"
          description: Run `usher server members`, and start or replace the servers that have failed.

      - alert: UsherFrequentElections
        expr: sum by (cluster) (changes(usher_server_leader[30m])) > 6
        labels: { severity: warning }
        annotations:
          summary: "The leader of usher cluster {{ $labels.cluster }} keeps changing"
          description: Look for a full processor, a slow disk or a lossy network. `usher operator debug` records the servers.

      - alert: UsherSlowCommits
        expr: rate(usher_raft_commitTime_sum[5m]) / rate(usher_raft_commitTime_count[5m]) > 250
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Writes on {{ $labels.instance }} take over 250 ms on average"
          description: If usher_raft_leader_dispatchLog is as slow, it is the leader's disk. Otherwise it is the network or the followers' disks.

      - alert: UsherBacklogNearLimit
        expr: sum without (queue) (usher_queue_waiting) / usher_server_max_waiting_jobs > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "usher cluster {{ $labels.cluster }} is within a fifth of max_waiting_jobs"
          description: At the limit everyone's jobs are refused. `usher queue tenants` shows whose these are, and max_queued bounds a tenant.

      - alert: UsherRequestsFailing
        expr: sum by (cluster, status) (rate(usher_http_refused{status=~"429|500|503"}[5m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "usher cluster {{ $labels.cluster }} keeps answering {{ $labels.status }}"
          description: A 429 is a limit, which its text names. A 503 is a missing leader or plugin. A 500 is in the server's log.

      - alert: UsherAuditLinesLost
        expr: increase(usher_audit_lost[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "usher server {{ $labels.instance }} cannot write its audit log"
          description: Make room on the log's disk. The server's own log has the cause.

  - name: usher-queues
    rules:
      - alert: UsherQueueStalled
        expr: >-
          max by (cluster, queue) (usher_queue_waiting) > 0
          and max by (cluster, queue) (usher_queue_running) == 0
          unless max by (cluster, queue) (usher_queue_paused) == 1
          unless sum by (cluster, queue) (increase(usher_queue_placed[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Jobs wait in usher queue {{ $labels.queue }}, and nothing runs"
          description: "`usher queue jobs` gives each job's reason. If all are held on purpose, silence this."

      - alert: UsherQueueLeftPaused
        expr: max by (cluster, queue) (usher_queue_paused) == 1
        for: 4h
        labels: { severity: info }
        annotations:
          summary: "usher queue {{ $labels.queue }} has been paused for 4 hours"
          description: "`usher queue resume` lets its jobs start."

      - alert: UsherPluginUnhealthy
        expr: max by (cluster, queue, plugin) (usher_plugin_unhealthy) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Plugin {{ $labels.plugin }} of usher queue {{ $labels.queue }} is not working"
          description: Without its allocator a queue starts nothing, and without a weight it assumes factors. `usher plugin status` has the last error.

      - alert: UsherPluginRestarting
        expr: sum by (cluster, queue, plugin) (increase(usher_plugin_restarts[30m])) > 3
        labels: { severity: warning }
        annotations:
          summary: "Plugin {{ $labels.plugin }} of usher queue {{ $labels.queue }} keeps crashing or hanging"
          description: "`usher plugin status` has the last error, and the leader's log what it printed."

      - alert: UsherAllocationsLost
        expr: >-
          sum by (cluster, queue, state) (
            usher_allocation_ended{state=~"lost|withdrawn"} unless usher_allocation_ended offset 15m
            or increase(usher_allocation_ended{state=~"lost|withdrawn"}[15m])
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: "Allocations of usher queue {{ $labels.queue }} are being {{ $labels.state }}"
          description: Lost ones were on a node that went away, and the engine never started withdrawn ones. `usher job explain JOB` has its reason.
