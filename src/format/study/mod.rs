//! A study's two files: the claim that a person writes, and the lock that `register` makes of it.

mod form;
pub mod lock;
mod locked_plugin;
pub mod looks;
mod name;
pub mod preregistration;
mod replies;
pub mod rule;
pub mod schedule;
pub mod terms;
mod values;
pub mod wordings;

pub use lock::Lock;
pub use name::StudyName;
pub use preregistration::Preregistration;
pub use replies::Replies;
pub use terms::{Terms, arms_of};
pub use values::{Dollars, List};

/// The JSON Schema of a pre-registration.
pub fn schema() -> schemars::Schema {
    schemars::schema_for!(form::Form)
}

/// Whether an arm may have this name.
pub fn is_arm_name(name: &str) -> bool {
    name::is_plain(name)
}
