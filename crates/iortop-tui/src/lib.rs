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
//! An [`app::App`] holds the state. Input changes it at once, and may return an [`effect::Effect`]
//! for the caller to carry out. The app asks for its figures with a [`Job`], which a [`Worker`]
//! answers on another thread, so neither a key nor a redraw waits for a query.
//!
//! What is deprecated at the root has its successor in [`app`] or [`effect`].

#![forbid(unsafe_code)]
#![deny(missing_docs)]

// Each module uses only those that are listed above it.

mod column;

mod action;

mod draw;

mod data;

mod view;

mod widgets;

// A view that is missing from `views::all` is dead code, and so does not compile.
#[deny(dead_code)]
mod views;

mod engine;

pub mod effect;

pub mod app;

mod compat;

pub use app::playback::Mode;
pub use compat::*;
pub use draw::Palette;
pub use engine::worker::Worker;
pub use engine::{Answer, Engine, Job};
