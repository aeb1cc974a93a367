//! The records and settings that iortop's probe shares with user space.
