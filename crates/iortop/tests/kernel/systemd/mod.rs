//! iortop as it is installed, on a whole Debian with systemd and real container engines.
//!
//! Only `cargo xtask vm --systemd` runs these, one at a time. That guest has iortop's packages in
//! `/guest/packages`, and the `.deb` is installed.

mod engine;
mod following;
mod image;
mod machine;
mod screen;
mod service;
mod volumes;
