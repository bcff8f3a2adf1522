//! Starting things: a collection, a study, and the demo.

mod claim;
mod collection;
pub mod demo;
mod study;
pub mod workflows;

pub use claim::Claim;
pub use collection::{InitOptions, init};
pub use study::{new_study, tasks_path};
