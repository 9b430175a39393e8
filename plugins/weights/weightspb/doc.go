// Package weightspb is the generated wire form of the weight protocol. Plugins
// in Go use package weights instead.
package weightspb
