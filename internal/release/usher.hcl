# A lone server that only this machine can reach, and that runs jobs on this machine.
# After a change: usher config validate /etc/usher

data_dir   = "/var/lib/usher"
plugin_dir = "/etc/usher/plugins"
bind_addr  = "127.0.0.1"

# Whoever may submit a job runs commands as the server's user. Get the first token with: usher acl bootstrap
# Tokens do not guard the raft port. If others can log in here, add a tls block: see "usher tls -h".
acl {
  enabled = true
}

# With no queue block there is one queue, "default", weighted by age, usage and size.
# To change it, paste here what "usher queue show" prints, and edit that.
