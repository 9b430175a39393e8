# For promtool test rules. Each case names every alert that fires, so the rest must not.

rule_files: [../../../examples/monitoring/alerts.yml]

tests:
  - name: a busy cluster with one change of leader, a paused queue, and short jobs
    interval: 1m
    input_series:
      - { series: 'up{job="usher", cluster="c", instance="a"}', values: 1x60 }
      - { series: 'usher_server_leader{job="usher", cluster="c", instance="a"}', values: 1x20 0x40 }
      - { series: 'usher_server_leader{job="usher", cluster="c", instance="b"}', values: 0x20 1x40 }
      - { series: 'usher_server_voters{job="usher", cluster="c", instance="b"}', values: 1x60 }
      - { series: 'usher_server_voters_alive{job="usher", cluster="c", instance="b"}', values: 1x60 }
      - { series: 'usher_queue_waiting{cluster="c", queue="paused"}', values: 5x60 }
      - { series: 'usher_queue_running{cluster="c", queue="paused"}', values: 0x60 }
      - { series: 'usher_queue_paused{cluster="c", queue="paused"}', values: 1x60 }
      - { series: 'usher_queue_waiting{cluster="c", queue="short"}', values: 5x60 }
      - { series: 'usher_queue_running{cluster="c", queue="short"}', values: 0x60 }
      - { series: 'usher_queue_placed{cluster="c", queue="short"}', values: 0+9x60 }
      - { series: 'usher_allocation_ended{cluster="c", queue="short", state="failed"}', values: 0+9x60 }
      - { series: 'usher_allocation_ended{cluster="c", queue="short", state="lost"}', values: 3x60 }
      - { series: 'usher_http_refused{cluster="c", status="404"}', values: 0+600x60 }
      - { series: 'usher_audit_lost{cluster="c"}', values: 0x60 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 40m, exp_samples: [] }

  - name: everything that can go wrong while there is a leader
    interval: 1m
    input_series:
      - { series: 'up{job="usher", cluster="c", instance="b"}', values: 0x300 }
      - { series: 'usher_server_leader{cluster="c", instance="a"}', values: 1x275 0 1 0 1 0 1 0 1x20 }
      - { series: 'usher_server_voters{cluster="c", instance="a"}', values: 3x300 }
      - { series: 'usher_server_voters_alive{cluster="c", instance="a"}', values: 2x300 }
      - { series: 'usher_server_max_waiting_jobs{cluster="c", instance="a"}', values: 100x300 }
      - { series: 'usher_raft_commitTime_sum{cluster="c", instance="a"}', values: 0+3000x300 }
      - { series: 'usher_raft_commitTime_count{cluster="c", instance="a"}', values: 0+10x300 }
      - { series: 'usher_http_refused{cluster="c", instance="a", status="503"}', values: 0+60x300 }
      - { series: 'usher_audit_lost{cluster="c", instance="a"}', values: 0x295 1x5 }
      - { series: 'usher_queue_waiting{cluster="c", instance="a", queue="q"}', values: 45x300 }
      - { series: 'usher_queue_running{cluster="c", instance="a", queue="q"}', values: 0x300 }
      - { series: 'usher_queue_waiting{cluster="c", instance="a", queue="p"}', values: 45x300 }
      - { series: 'usher_queue_paused{cluster="c", instance="a", queue="p"}', values: 1x300 }
      - { series: 'usher_plugin_unhealthy{cluster="c", instance="a", queue="q", plugin="yarn"}', values: 1x300 }
      - { series: 'usher_plugin_restarts{cluster="c", instance="a", queue="q", plugin="yarn"}', values: 0+1x300 }
      - { series: 'usher_allocation_ended{cluster="c", instance="a", queue="q", state="lost"}', values: _x295 50x5 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 300m
        exp_samples:
          - { labels: '{alertname="UsherServerDown"}', value: 1 }
          - { labels: '{alertname="UsherNoFailureToSpare"}', value: 1 }
          - { labels: '{alertname="UsherFrequentElections"}', value: 1 }
          - { labels: '{alertname="UsherSlowCommits"}', value: 1 }
          - { labels: '{alertname="UsherBacklogNearLimit"}', value: 1 }
          - { labels: '{alertname="UsherRequestsFailing"}', value: 1 }
          - { labels: '{alertname="UsherAuditLinesLost"}', value: 1 }
          - { labels: '{alertname="UsherQueueStalled"}', value: 1 }
          - { labels: '{alertname="UsherQueueLeftPaused"}', value: 1 }
          - { labels: '{alertname="UsherPluginUnhealthy"}', value: 1 }
          - { labels: '{alertname="UsherPluginRestarting"}', value: 1 }
          - { labels: '{alertname="UsherAllocationsLost"}', value: 1 }

  - name: every server is down, so none reports that it does not lead
    interval: 1m
    input_series:
      - { series: 'up{job="usher", cluster="c", instance="a"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="UsherServerDown"}', value: 1 }
          - { labels: '{alertname="UsherNoLeader"}', value: 1 }
