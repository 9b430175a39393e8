// Package cluster keeps a state.Store the same on one server or several.
//
// A Node owns a data directory and one port. The port speaks HTTP, and carries
// raft's streams, the servers' own calls and requests forwarded to the leader,
// so one listener and one dialer are all that there is to secure.
//
// Every call on that port names the cluster and the server that it is meant
// for. A server from another cluster, or a wiped one at an old address, is
// therefore never mistaken for a voter.
package cluster
