# One of three servers on one machine. In a terminal for each:
#
#   usher agent -config examples/cluster/one.hcl
#
# They keep their data, and share their tasks, in /var/tmp/usher-example.

name      = "one"
data_dir  = "/var/tmp/usher-example/one"
bind_addr = "127.0.0.1"

ports {
  http = 4747
  raft = 4748
}

server {
  bootstrap_expect = 3
  retry_join       = ["127.0.0.1:4748", "127.0.0.1:4758", "127.0.0.1:4768"]
}

queue "default" {
  backfill  = "priority"
  half_life = "7d"

  # Whichever server leads adopts the tasks in this folder. Servers on several
  # machines need an engine instead: allocator "kubernetes", "nomad" or "yarn".
  allocator "local" {
    work_dir = "/var/tmp/usher-example/tasks"
  }

  weight "age" {
    weight  = 20
    max_age = "3d"
  }
  weight "usage" { weight = 60 }
  weight "runtime" { weight = 30 }
}
