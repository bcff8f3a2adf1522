//! Starting things: a collection, a study, and the demo.

mod choices;
mod claim;
mod collection;
pub mod demo;
mod study;
pub mod workflows;

pub use choices::{Choices, parse_unsaved, to_yaml};
pub use claim::{Claim, is_own_claim, write_own_claim};
pub use collection::{InitOptions, init};
pub use study::{free_study_name, new_study, skill_path, tasks_path};
