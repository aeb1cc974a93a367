//! One module for each command, with its options and its help.

pub mod daemon;
pub mod diff;
pub mod doctor;
pub mod export;
pub mod manual;
pub mod merge;
pub mod record;
pub mod report;
pub mod trace;
pub mod watch;
