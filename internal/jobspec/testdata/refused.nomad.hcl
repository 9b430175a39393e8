# What parses as it does for Nomad, and is then refused by name.
job "refused" {
  type = "batch"
  periodic {
    cron             = "@daily"
    time_zone        = "Europe/Paris"
    prohibit_overlap = true
  }
  constraint { distinct_hosts = true }
  constraint {
    distinct_property = "${meta.rack}"
    value             = 2
  }
  update { max_parallel = 2 }
  migrate { max_parallel = 2 }
  multiregion {
    strategy { max_parallel = 1 }
    region "west" { count = 2 }
  }
  secret "shared" {
    provider = "nomad"
    path     = "a"
  }
  group "g" {
    vault { role = "group" }
    scaling {
      max = 3
      policy {
        check "load" { query = "x" }
      }
    }
    task "t" {
      driver = "exec"
      resources { cores = 2 }
      scaling "cpu" { max = 3 }
      scaling "mem" { max = 3 }
    }
  }
}
