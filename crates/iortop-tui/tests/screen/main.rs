//! The screen, driven by keys and drawn into a buffer.

mod behaviour;
mod compat;
mod driver;
mod history;
mod monkey;
mod shop;
mod views;
