//! Plumbing that knows nothing of studies.

pub mod files;
pub mod git;
pub mod http;
pub mod interrupt;
pub mod json;
pub mod rng;
pub mod signature;
pub mod text;
