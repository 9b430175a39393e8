# A troubled YARN cluster that needs nothing installed:
#
#   usher agent -dev -config examples/yarn/yarnsim.hcl
queue "default" {
  allocator "yarnsim" {
    nodes       = 20
    node_cpu    = 8000
    node_memory = 16384

    seed            = 1
    grant_delay     = "500ms"
    slow_launches   = 0.05
    failed_launches = 0.02
    lost_replies    = 0.05
    node_loss_every = "1m"
    restart_every   = "5m"
  }
}
