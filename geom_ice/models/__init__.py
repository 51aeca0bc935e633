"""A fitted model in; named inputs and a (rows, outputs) prediction out. One file a library."""
