//! Tests of every reader and writer, through the crate's public functions.

mod any;
mod browser;
mod compat;
mod damage;
mod described;
mod exports;
mod fleet;
mod future;
mod imports;
mod incident;
mod limits;
mod memory;
mod pages;
mod riot;
mod snapshot;
mod support;
mod trace;
mod version_1;
