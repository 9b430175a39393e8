// Package compat holds usher's promises to its users, as tests.
//
// testdata/promises lists, one to a line, the names and shapes that programs
// and scripts rely on. "make promises" adds to the lists, and never takes away.
//
// testdata/fixtures holds what earlier versions stored, with the facts that
// every later one must find in it. "make fixture NAME=VERSION" writes one more.
package compat
