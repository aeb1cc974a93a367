#!/bin/sh
# rustdoc, writing the JSON that cargo-semver-checks reads. That format is unstable, and asking for
# it through cargo's own environment would make cargo compile every dependency again.
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json --cap-lints allow \
    --document-private-items --document-hidden-items "$@"
