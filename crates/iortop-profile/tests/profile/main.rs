//! The profile against a naive model, and against examples worked out by hand.

mod compaction;
mod compat;
mod diff;
mod doubt;
mod filling;
mod filter;
mod findings;
mod growth;
mod merging;
mod model;
mod partial;
mod processes;
mod queries;
mod scene;
mod vocabulary;
