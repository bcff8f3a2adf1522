//! Starting things: a collection, a study, and the demo.

mod claim;
mod claim_file;
mod collection;
pub mod demo;
mod home;
mod paths;
mod study;
pub mod workflows;

pub use claim::Claim;
pub use collection::{InitOptions, init};
pub use home::{Fallback, Home};
pub use study::new_study;
