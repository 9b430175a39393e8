# The times are short, so that a minute shows what takes a day on a real queue.
queue "default" {
  tenant_by     = "meta.department"
  half_life     = "1m"
  lookahead     = "10s"
  overdue_after = "3m"

  allocator "local" {
    cpu    = 16000
    memory = 32768

    device "nvidia/gpu/Pretend" { ids = ["GPU-a", "GPU-b", "GPU-c", "GPU-d"] }
  }

  weight "age" {
    weight  = 20
    max_age = "1m"
  }
  weight "usage" { weight = 20 }
  weight "runtime" {
    weight   = 10
    shortest = "1s"
    longest  = "2m"
  }
  weight "spare" {
    plugin  = "meta"
    weight  = -10
    key     = "class"
    factors = { spare = 1 }
  }

  tenant "research" { shares = 2 }
}
