//! The profile against a naive model, and against examples worked out by hand.

mod caveats;
mod compaction;
mod diff;
mod doubt;
mod filter;
mod findings;
mod merging;
mod model;
mod processes;
mod queries;
mod scene;
mod vocabulary;
