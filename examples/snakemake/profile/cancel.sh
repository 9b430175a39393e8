#!/bin/sh
# Snakemake starts this with no shell and up to 20 IDs, and kills it after 2 s.
# In the background the stop outlives that, should an election hold it up.
usher job stop -- "$@" &
wait $!
