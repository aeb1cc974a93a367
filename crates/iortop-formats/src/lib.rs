//! Reads and writes iortop snapshots, imports and exports.
