"""Times splitk beside its peers. Run `python3 -m benchmarks --help`."""
