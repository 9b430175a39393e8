data_dir      = "/var/lib/usher"
plugin_dir    = "/etc/usher/plugins"
name          = "one"
bind_addr     = "::1"
allowed_hosts = ["usher.example.com"]
log_level     = "DEBUG"
log_json      = true

advertise { raft = "one.example.com:4748" }
ports { http = 5000 }

server {
  bootstrap_expect  = 3
  retry_join        = ["one.example.com", "[::1]:4758"]
  job_gc_threshold  = "2d"
  heartbeat_timeout = "1s"
}

telemetry { statsd_address = "localhost:8125" }

plugin "budget" {
  args = ["-v"]
  env { REGION = "eu" }
}

queue "default" {
  tenant_by          = "meta.team"
  fold_unlisted      = true
  half_life          = "7d"
  backfill           = "priority"
  backfill_depth     = 100
  overdue_after      = "24h"
  default_time_limit = "1h30m"
  max_time_limit     = "3d"
  max_priority       = 55

  allocator "local" { cpu = 1000 }

  weight "usage" { weight = 10 }
  weight "class" {
    plugin = "meta" # Under another name.
    weight = (
      -2.5
    )
    note = <<-EOT
      two

        lines
    EOT
    factors = { gold = 1, silver = 0.5 }
  }

  tenant "research $${x}" { max_queued = 0 }
  tenant "ads" { shares = 5 }
  tenant_defaults {
    shares     = 2
    max_queued = 1000
  }
}

queue "bare" {}
