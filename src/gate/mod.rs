//! The merge check.
