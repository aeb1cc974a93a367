//! iortop's terminal screen. It opens no file and does not know where its profile comes from.
//!
//! ```text
//!  iortop  db1  ● live 02:14   48.2k calls/s   read 312M/s (disk 4.1M/s)   lost 0    header
//!  1 Files  2 Processes  3 Syscalls  4 Flame  5 Latency  6 Calls  …     last 5 s     tabs
//!  PATH                                TIME▼ CALLS/s  READ/s    P99  TOP PROCESS
//!  /var/lib/pg/wal/0000000100A7    ███▌ 61%     1.9k       0  4.2ms  postgres 912    a view
//!  14:01:20 ▁▁▂▂▃▂▂▇█▇▃▂▂▂▃▂▂▂▁▂▂▃▅▃▂▂▂▂▂▃▂▂▂▂▂▃▃▂▂▂▂▂▂▃▂▂▂▂▂▂[▂▂▃▂▂] 14:02:14      timeline
//!  ? help  / filter  Enter details  ←→ sort  t tree  Space freeze  q quit            footer
//! ```
//!
//! An [`app::App`] holds the state. Input changes it at once and may return an [`effect::Effect`] for the caller
//! to carry out. What it needs to know of the profile it asks as a [`Job`], which a [`Worker`]
//! answers on another thread, so neither a key nor a frame waits for a query.

#![forbid(unsafe_code)]

pub mod app;
mod body;
mod canvas;
mod clock;
mod columns;
mod cursor;
pub mod effect;
mod engine;
mod intervals;
mod keys;
mod listing;
mod outline;
mod row;
mod sheet;
mod table;
mod text;
mod theme;
mod view;
mod views;
mod worker;

pub use app::Mode;
pub use engine::{Answer, Engine, Job};
pub use theme::Palette;
pub use worker::Worker;
