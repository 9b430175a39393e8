# A lone server that only this machine can reach, and that runs jobs on this machine.
# After a change: usher config validate /etc/usher

data_dir   = "/var/lib/usher"
plugin_dir = "/etc/usher/plugins"
bind_addr  = "127.0.0.1"

# Get the first token with: sudo usher acl bootstrap
# Only a server that is root can run each user's tasks as that user. Any other runs only admins' jobs.
acl {
  enabled = true
}

# With no queue block there is one queue, "default", weighted by age, usage and expected run time.
# To change it, paste here what "usher queue show" prints, and edit that.
