# Each recipe is one task of `cargo xtask`, so `just` is welcome and not needed.

set positional-arguments

# List the recipes
default:
    @just --list --unsorted

# Build iortop and start it, through sudo where it traces
run *arguments:
    cargo xtask run "$@"

# Check the formatting, and run clippy
lint:
    cargo xtask lint

# Install what the tests need and run them all, or only the steps named
test *steps:
    cargo xtask test "$@"

# Rebuild the eBPF probe
probe *arguments:
    cargo xtask probe "$@"

# Run the kernel tests on Debian's kernels in QEMU
vm *arguments:
    cargo xtask vm "$@"

# Measure what iortop costs
bench *arguments:
    cargo xtask bench "$@"

# Make the static binaries and the Debian packages
dist *arguments:
    cargo xtask dist "$@"

# Make the pictures in assets/ again
pictures *arguments:
    cargo xtask pictures "$@"
