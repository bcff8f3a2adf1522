//! Results from other tools.
