//! Starting things: a collection, a study, and the demo.

mod agent;
mod claim;
mod claim_file;
mod collection;
pub mod demo;
mod evals;
mod first_tasks;
mod home;
mod paths;
mod personal;
mod study;
pub mod workflows;

pub use claim::{Claim, is_priced};
pub use collection::{InitOptions, init};
pub use first_tasks::FirstTasks;
pub use home::{Fallback, Home};
pub use personal::Placed;
pub use study::{has_no_task, new_study, remove_example_task};
